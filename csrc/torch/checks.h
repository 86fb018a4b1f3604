// Refusals that every op makes. `op` is the name that the user called.
#pragma once

#include <ATen/core/Tensor.h>

#include "core/job.h"

#define TORCHRAND_REQUIRE(op, condition, ...) \
  TORCH_CHECK_VALUE(condition, "torchrand.", op, ": ", __VA_ARGS__)
#define TORCHRAND_REQUIRE_TYPE(op, condition, ...) \
  TORCH_CHECK_TYPE(condition, "torchrand.", op, ": ", __VA_ARGS__)

namespace torchrand {

using at::Tensor;
using c10::Device;
using c10::IntArrayRef;
using c10::ScalarType;
using c10::SymInt;
using c10::SymIntArrayRef;
using Shape = c10::SymDimVector;

// In the order of Dtype.
inline constexpr ScalarType kScalarTypes[] = {
    at::kHalf, at::kBFloat16, at::kFloat,  at::kDouble, at::kChar,   at::kShort, at::kInt,
    at::kLong, at::kByte,     at::kUInt16, at::kUInt32, at::kUInt64, at::kBool};

std::optional<Dtype> to_dtype(ScalarType type);

// As Python spells it: "float32".
std::string dtype_name(ScalarType dtype);

// If a compiler cannot tell yet, it checks when the graph runs.
inline bool holds(const c10::SymBool& condition) {
  return condition.expect_true(__FILE__, __LINE__);
}

void check_device(const char* op, const char* argument, Device device);
void check_tensor(const char* op, const char* argument, const Tensor& tensor);
void check_int64(const char* op, const char* argument, const Tensor& tensor);
void check_elements_apart(const char* op, const Tensor& tensor);
void check_shape(const char* op, const char* argument, SymIntArrayRef shape, int64_t element_bytes);

// Unlike ATen's own in torch 2.11, it accepts sizes that depend on data.
void broadcast_into(Shape& shape, const char* op, const char* argument, const Tensor& tensor);

// Returns the dimension counted from the front.
int64_t checked_dim(const char* op, const char* argument, int64_t dim, const Tensor& tensor);

}  // namespace torchrand
