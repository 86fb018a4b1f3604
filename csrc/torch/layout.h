// Sizes and strides, in the form that kernels take them.
#pragma once

#include <ATen/core/Tensor.h>

#include "core/job.h"

namespace torchrand {

// Merges the dimensions that it can.
void make_walk(Walk& walk, c10::IntArrayRef sizes, c10::IntArrayRef strides);

// Whether two different indices share an address.
bool overlaps_itself(const at::Tensor& tensor);

}  // namespace torchrand
