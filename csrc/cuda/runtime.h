// What the op layer needs from torch's CUDA runtime. Defined only in a build with CUDA.
#pragma once

#include <ATen/core/Generator.h>

#include "core/kernels.h"

namespace torchrand::cuda {

Stream current_stream(c10::Device device);
bool is_capturing(c10::Device device);

// Advances the generator, or else the device's default one. While a graph is being captured, the
// job points at the generator's state on the device.
KeyJob fresh_key_job(const std::optional<at::Generator>& generator, c10::Device device);

}  // namespace torchrand::cuda
