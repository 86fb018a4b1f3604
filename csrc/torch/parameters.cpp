#include "torch/parameters.h"

#include <bit>

#include "torch/compat.h"
#include "torch/devices.h"
#include "torch/layout.h"

namespace torchrand {
namespace {

void describe_number(Operand& operand, const c10::Scalar& number) {
  operand.data = nullptr;
  operand.dtype = number.isFloatingPoint()       ? Dtype::Float64
                  : number.type() == at::kUInt64 ? Dtype::UInt64
                                                 : Dtype::Int64;
  operand.number = operand.dtype == Dtype::Float64  ? std::bit_cast<uint64_t>(number.toDouble())
                   : operand.dtype == Dtype::UInt64 ? number.toUInt64()
                                                    : number.toLong();
}

}  // namespace

int64_t Parameter::stride_along(size_t dim) const {
  const auto at = static_cast<int64_t>(dim);
  return tensor.defined() && at < tensor.dim() && tensor.size(at) != 1 ? tensor.stride(at) : 0;
}

void Parameter::check(const char* op, const ParameterSpec& spec, SymIntArrayRef shape,
                      ScalarType dtype, Device device) {
  const char* const name = spec.name;
  if (!tensor.defined()) {
    const bool has_default =
        spec.fallback && (at::isFloatingType(dtype) || spec.role != Role::UpperBound);
    TORCHRAND_REQUIRE(op, number || has_default, name,
                      " is required for dtype=", dtype_name(dtype));
    if (!number) number = *spec.fallback;
    TORCHRAND_REQUIRE_TYPE(op, !number->isComplex(), name, " must be real, got ",
                           number->toComplexDouble());
    return;
  }
  check_tensor(op, name, tensor);
  TORCHRAND_REQUIRE_TYPE(op, to_dtype(tensor.scalar_type()) && tensor.scalar_type() != at::kBool,
                         name,
                         " must hold real numbers, got dtype=", dtype_name(tensor.scalar_type()));
  TORCHRAND_REQUIRE(op, tensor.is_cpu() || tensor.device() == device || device.is_meta(), name,
                    " is on device=", tensor.device(), " but the output is on ", device);
  const SymIntArrayRef given = tensor.sym_sizes(), wanted = shape;
  TORCHRAND_REQUIRE(op, given.size() <= 1 || given.size() == wanted.size(), name,
                    " has shape=", given, ", whose rank is ambiguous for an output of shape ",
                    wanted,
                    ". Pass a scalar, one value for each index of dimension 0, or a tensor of the "
                    "output's rank (add dimensions of size 1 with None or unsqueeze)");
  for (size_t dim = 0; dim < given.size(); ++dim) {
    const SymInt size = dim < wanted.size() ? wanted[dim] : 1;
    TORCHRAND_REQUIRE(
        op, holds(given[dim].sym_eq(size) | given[dim].sym_eq(1)), name, " has shape=", given,
        ", but its dimension ", dim, " must have length 1 or ", size, " for an output of shape ",
        wanted, given.size() < wanted.size() ? " (a 1-D parameter runs along dimension 0)" : "");
  }
}

void Parameter::bring_for_kernel(Device device) {
  if (!tensor.defined() || tensor.device() == device || is_one_host_value()) return;
  // Undoes expand(), which a copy would otherwise carry out.
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.stride(dim) == 0) tensor = tensor.narrow(dim, 0, 1);
  }
  tensor = bring_to(device, tensor);
}

void Parameter::describe(Operand& operand, Role role, IntArrayRef sizes, IntArrayRef strides,
                         int64_t first) const {
  operand.role = role;
  if (!tensor.defined()) return describe_number(operand, *number);
  operand.dtype = *to_dtype(tensor.scalar_type());
  if (is_one_host_value()) {
    operand.data = nullptr;
    std::memcpy(&operand.number, tensor.const_data_ptr(), tensor.itemsize());
    return;
  }
  make_walk(operand.walk, sizes, strides);
  operand.data = static_cast<const char*>(tensor.const_data_ptr()) + first * tensor.itemsize();
}

bool are_plain(const Parameters& parameters) {
  return std::ranges::all_of(parameters, compat::is_plain, &Parameter::tensor);
}

bool are_ordinary(const Parameters& parameters) {
  return std::ranges::all_of(parameters, [](const Parameter& one) {
    return !one.tensor.defined() || compat::is_ordinary(one.tensor);
  });
}

std::vector<Tensor> detach_tracked(Parameters& parameters) {
  std::vector<Tensor> tracked;
  for (auto& [number, tensor] : parameters) {
    if (compat::tracks_gradient(tensor)) tracked.push_back(std::exchange(tensor, tensor.detach()));
  }
  return tracked;
}

bool any_varies_along(const Parameters& parameters, size_t dim) {
  return std::ranges::any_of(parameters,
                             [&](const Parameter& one) { return one.stride_along(dim) != 0; });
}

Parameters brought_to(Device device, Parameters parameters) {
  for (auto& [number, tensor] : parameters) {
    if (tensor.defined()) tensor = bring_to(device, tensor);
  }
  return parameters;
}

std::optional<ScalarType> promoted_dtype(const Parameters& parameters) {
  std::optional<ScalarType> promoted;
  for (const auto& [number, tensor] : parameters) {
    if (number || !tensor.defined() || !tensor.is_floating_point() || tensor.itemsize() == 1)
      continue;
    promoted = c10::promoteTypes(promoted.value_or(tensor.scalar_type()), tensor.scalar_type());
  }
  return promoted;
}

std::optional<Device> common_device(const Parameters& parameters) {
  std::optional<Device> device;
  for (const auto& [number, tensor] : parameters) {
    if (!number && tensor.defined() && (!device || device->is_cpu())) device = tensor.device();
  }
  return device;
}

}  // namespace torchrand
