// Refuses a sampler's bad values before anything is drawn, and says which they are.
#pragma once

#include "torch/sampler.h"

namespace torchrand {

// Checks numbers and, with `read_tensors`, ordinary CPU tensors. CUDA kernels check the rest.
// One that is transposed is first replaced by a row-major copy, which is far quicker to read.
void check_values(SampleCall& call, bool read_tensors);

// Refuses a tensor to fill whose elements overlap each other or a parameter. A parameter that only
// may overlap it is copied.
void check_no_overlap(SampleCall& call, const Tensor& tensor);

}  // namespace torchrand
