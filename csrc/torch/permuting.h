// From tensors to the jobs of the kernels that permute.
#pragma once

#include "torch/streams.h"

namespace torchrand {

inline ScalarType index_type(int64_t length) { return length > INT32_MAX ? at::kLong : at::kInt; }

// Fills each row of `output` with entries start, start + stride, ... of its key's permutation.
void write_orders(const Tensor& output, const KeyArray& keys, int64_t length, int64_t start = 0,
                  int64_t stride = 1);

// The next two take contiguous tensors that are not empty, and reorder `dim`.

// Each index of the leading dimensions that `orders` has follows one order.
void gather_rows(const Tensor& input, const Tensor& output, int64_t dim, const Tensor& orders);

// Each 1-D slice has a permutation of its own.
void shuffle_slices(const Tensor& input, const Tensor& output, int64_t dim, const KeyArray& keys);

// ATen can neither gather float8 and complex32 nor scatter their gradients.
Tensor widened_for_gradients(const Tensor& value);

}  // namespace torchrand
