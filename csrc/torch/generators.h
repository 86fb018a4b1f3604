// Keys for unseeded calls.
#pragma once

#include <ATen/core/Generator.h>

#include "torch/checks.h"

namespace torchrand {

void check_generator(const char* op, const std::optional<at::Generator>& generator, Device device);

// Draws the numbers for one key. Under checkpointing, a second run gets those of the first.
KeyJob fresh_key_job(const std::optional<at::Generator>& generator, Device device);

}  // namespace torchrand
