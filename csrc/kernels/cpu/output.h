#pragma once

#include "core/job.h"

namespace torchrand {

// Writes the values of output elements [begin, end) to consecutive addresses.
using FillRange = void (*)(const SampleJob& job, int64_t begin, int64_t end, void* values);

// Fills the job's output, whatever its strides, on all threads.
void fill_output(const SampleJob& job, FillRange fill);

}  // namespace torchrand
