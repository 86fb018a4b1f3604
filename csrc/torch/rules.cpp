#include "torch/rules.h"

#include <ATen/MemoryOverlap.h>

#include <charconv>

#include "core/operands.h"
#include "torch/compat.h"
#include "torch/layout.h"

namespace torchrand {
namespace {

// A value that no rule objects to, for a parameter that cannot be read yet.
c10::Scalar harmless_value(Role role, Dtype dtype) {
  if (role == Role::Location) return 0;
  return scalar::with_type(dtype, [&]<class Out>(Out) -> c10::Scalar {
    if constexpr (scalar::Integer<Out>) {
      if (role == Role::LowerBound) return int64_t{std::numeric_limits<Out>::min()};
      return static_cast<int64_t>(
          std::min<uint64_t>(std::numeric_limits<Out>::max(), INT64_MAX - 1) + 1);
    } else {
      using Real = decltype(scalar::decode(Out{}));
      if (role == Role::Scale) return double{std::numeric_limits<Real>::max()};
      const double largest = scalar::largest<Real>(dtype);
      return role == Role::LowerBound ? -largest : largest;
    }
  });
}

// The shortest text that reads back as the same value.
std::string value_text(const Operand& parameter, int64_t set) {
  return scalar::with_type(parameter.dtype, [&]<class Stored>(Stored) {
    char text[32];
    const auto value =
        scalar::decode(scalar::stored_value<Stored>(parameter, scalar::offset_of(parameter, set)));
    return std::string(text, std::to_chars(text, std::end(text), value).ptr);
  });
}

void replace(std::string& text, const std::string& placeholder, const std::string& replacement) {
  const size_t at = text.find(placeholder);
  if (at != std::string::npos) text.replace(at, placeholder.size(), replacement);
}

[[noreturn]] void report(const SampleCall& call, const Violation& violation,
                         const ParameterSets& sets, const Parameters& checked, IntArrayRef sizes) {
  std::string message = violation.rule;
  for (size_t k = 0; k < checked.size(); ++k) {
    const bool stood_in = call.parameters[k].tensor.defined() && !checked[k].tensor.defined();
    const std::string name = call.spec.parameters[k].name;
    replace(message, c10::str("{", k, "}"),
            stood_in ? name : name + "=" + value_text(sets.parameter[k], violation.set));
  }
  replace(message, "{dtype}", dtype_name(call.dtype));
  replace(message, "{working}", call.dtype == at::kDouble ? "float64" : "float32");
  if (sets.count > 1) {
    c10::DimVector index(sizes.size());
    for (int64_t dim = std::ssize(sizes) - 1, rest = violation.set; dim >= 0;
         rest /= sizes[dim--]) {
      index[dim] = rest % sizes[dim] + call.window.offset(dim);
    }
    message += c10::str(" (at output index ", IntArrayRef(index), ")");
  }
  C10_THROW_ERROR(ValueError, c10::str("torchrand.", call.op, ": ", message));
}

}  // namespace

void check_values(SampleCall& call, bool read_tensors) {
  // A window with no elements may start past the end of a parameter.
  read_tensors =
      read_tensors && !(call.window.is_given && std::ranges::count(call.shape, SymInt(0)) > 0);
  const Dtype dtype = *to_dtype(call.dtype);
  for (auto& [number, tensor] : call.parameters) {
    const bool is_read_whole = read_tensors && tensor.defined() && !call.window.is_given;
    if (is_read_whole && !compat::tracks_gradient(tensor) && is_transposed(tensor))
      tensor = row_major(tensor);
  }
  Parameters stand_ins;
  for (size_t k = 0; k < call.parameters.size(); ++k) {
    const auto& [number, tensor] = call.parameters[k];
    const bool can_read = tensor.defined() ? read_tensors && compat::is_ordinary(tensor) &&
                                                 tensor.is_cpu() && tensor.numel() > 0
                                           : !number->isSymbolic();
    if (can_read) continue;
    if (stand_ins.empty()) stand_ins = call.parameters;
    stand_ins[k] = {harmless_value(call.spec.parameters[k].role, dtype), {}};
  }
  const Parameters& readable = stand_ins.empty() ? call.parameters : stand_ins;
  c10::DimVector sizes(call.shape.size(), 1);
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (any_varies_along(readable, dim)) sizes[dim] = call.shape[dim].expect_int();
  }
  ParameterSets sets;
  call.describe_sets(sets, readable, sizes);
  const Violation violation = (host_target().*call.spec.kernels)(dtype).check(sets);
  if (violation.rule) report(call, violation, sets, readable, sizes);
}

void check_no_overlap(SampleCall& call, const Tensor& tensor) {
  check_elements_apart(call.op, tensor);
  for (size_t k = 0; k < call.parameters.size(); ++k) {
    Tensor& parameter = call.parameters[k].tensor;
    if (!parameter.defined() || !parameter.is_alias_of(tensor)) continue;
    const auto overlap = at::get_overlap_status(tensor, parameter);
    TORCHRAND_REQUIRE(
        call.op, overlap == at::MemOverlapStatus::No || overlap == at::MemOverlapStatus::TooHard,
        call.spec.parameters[k].name, " overlaps tensor in memory; clone it first");
    if (overlap == at::MemOverlapStatus::TooHard) parameter = parameter.clone();
  }
}

}  // namespace torchrand
