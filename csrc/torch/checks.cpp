#include "torch/checks.h"

#include "torch/layout.h"

namespace torchrand {

std::optional<Dtype> to_dtype(ScalarType type) {
  const auto found = std::ranges::find(kScalarTypes, type);
  if (found == std::end(kScalarTypes)) return std::nullopt;
  return static_cast<Dtype>(found - kScalarTypes);
}

std::string dtype_name(ScalarType dtype) {
  const bool known = dtype >= ScalarType{} && dtype < ScalarType::Undefined;
  return known ? std::string(c10::getDtypeNames(dtype).first) : "unknown";
}

void check_device(const char* op, const char* argument, Device device) {
  TORCHRAND_REQUIRE(op, device.is_cpu() || device.is_cuda() || device.is_meta(), argument,
                    " must be on cpu, cuda or meta, got device=", device);
}

void check_tensor(const char* op, const char* argument, const Tensor& tensor) {
  TORCHRAND_REQUIRE_TYPE(op, tensor.defined(), argument, " must be a tensor, got None");
  TORCHRAND_REQUIRE_TYPE(op, !tensor.is_nested(), argument, " cannot be a nested tensor");
  TORCHRAND_REQUIRE_TYPE(op, tensor.layout() == c10::kStrided, argument,
                         " must be a strided tensor, got layout=", tensor.layout());
  TORCHRAND_REQUIRE_TYPE(op, !tensor.is_quantized(), argument,
                         " cannot be quantized, got dtype=", dtype_name(tensor.scalar_type()));
  check_device(op, argument, tensor.device());
}

void check_int64(const char* op, const char* argument, const Tensor& tensor) {
  check_tensor(op, argument, tensor);
  TORCHRAND_REQUIRE_TYPE(op, tensor.scalar_type() == at::kLong, argument,
                         " must be an int64 tensor, got dtype=", dtype_name(tensor.scalar_type()));
}

void check_shape(const char* op, const char* argument, SymIntArrayRef shape,
                 int64_t element_bytes) {
  int64_t bytes = element_bytes;
  for (const SymInt& size : shape) {
    const auto known = size.maybe_as_int();
    if (!known) continue;
    TORCHRAND_REQUIRE(op, *known >= 0, argument, "=", shape, " has a negative size");
    TORCHRAND_REQUIRE(op, !__builtin_mul_overflow(bytes, std::max<int64_t>(*known, 1), &bytes),
                      argument, "=", shape, " is too large: its size overflows 64 bits");
  }
}

void check_elements_apart(const char* op, const Tensor& tensor) {
  TORCHRAND_REQUIRE(op, !overlaps_itself(tensor),
                    "tensor has elements that overlap in memory (shape=", tensor.sizes(),
                    ", strides=", tensor.strides(), "); clone it first");
}

void broadcast_into(Shape& shape, const char* op, const char* argument, const Tensor& tensor) {
  const SymIntArrayRef sizes = tensor.sym_sizes();
  if (sizes.size() > shape.size()) shape.insert(shape.begin(), sizes.size() - shape.size(), 1);
  SymInt* size = shape.end() - sizes.size();
  for (const SymInt& given : sizes) {
    if (TORCH_GUARD_OR_FALSE(size->sym_eq(1))) *size = given;
    TORCHRAND_REQUIRE(op, TORCH_GUARD_OR_FALSE(given.sym_eq(1)) || holds(given.sym_eq(*size)),
                      argument, " has shape=", sizes, ", which does not broadcast with ",
                      SymIntArrayRef(shape));
    ++size;
  }
}

int64_t checked_dim(const char* op, const char* argument, int64_t dim, const Tensor& tensor) {
  const int64_t rank = std::max<int64_t>(tensor.dim(), 1);
  TORCH_CHECK_INDEX(dim >= -rank && dim < rank, "torchrand.", op, ": ", argument, "=", dim,
                    " is out of range for a tensor of shape ", tensor.sym_sizes());
  return dim < 0 ? dim + rank : dim;
}

}  // namespace torchrand
