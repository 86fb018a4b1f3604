// random_, on which torch builds randint, and randperm.
#include "core/dtypes.h"
#include "torch/patch/drawing.h"
#include "torch/permuting.h"

namespace torchrand::patch {
namespace {

// The unbroken run of integers that a dtype holds, within int64. Both ends belong to it.
struct ExactRange {
  int64_t first, last;
};

ExactRange exact_range(Dtype dtype) {
  const auto of_digits = [](int digits) { return ExactRange{-(1L << digits), 1L << digits}; };
  if (dtype == Dtype::Bool) return {0, 1};
  if (dtype == Dtype::UInt64) return {0, INT64_MAX};
  if (dtype == Dtype::Float16) return of_digits(11);
  if (dtype == Dtype::BFloat16) return of_digits(8);
  return scalar::with_type(dtype, [&]<class Stored>(Stored) -> ExactRange {
    using Limits = std::numeric_limits<Stored>;
    if constexpr (Limits::is_integer) return {Limits::min(), static_cast<int64_t>(Limits::max())};
    return of_digits(Limits::digits);
  });
}

// Our kernels write integers to integer dtypes alone. This one has the same width.
ScalarType integer_type(ScalarType type) {
  if (!at::isFloatingType(type)) return type == at::kBool ? at::kByte : type;
  return type == at::kDouble ? at::kLong : type == at::kFloat ? at::kInt : at::kShort;
}

template <class Integer, class Float>
void convert_elements(const Tensor& floats) {
  void* const data = floats.mutable_data_ptr();
  std::copy_n(static_cast<const Integer*>(data), floats.numel(), static_cast<Float*>(data));
}

// For a tensor of floats whose memory holds integers.
void convert_in_place(const Tensor& floats) {
  // A view and a copy take longer to set up than a small draw does.
  const bool is_quick = floats.is_cpu() && floats.is_contiguous() && floats.numel() < 4096;
  const ScalarType type = floats.scalar_type();
  if (is_quick && type == at::kFloat) return convert_elements<int32_t, float>(floats);
  if (is_quick && type == at::kDouble) return convert_elements<int64_t, double>(floats);
  floats.copy_(floats.view(integer_type(type)));
}

Tensor* random_from(Tensor& self, int64_t from, std::optional<int64_t> to, Generator generator) {
  static const SamplerSpec& sampler = sampler_named("uniform");
  const ScalarType type = self.scalar_type();
  const auto dtype = to_dtype(type);
  if (!dtype || (!to && is_wide_unsigned(type))) return nullptr;
  const auto [first, last] = exact_range(*dtype);
  if (!to) {
    // No bound of ours lies above the greatest int64. Among 2^63 values or more, none will miss it.
    if (from >= last || (last == INT64_MAX && from > 0)) return nullptr;
    to = last == INT64_MAX ? last : last + 1;
  }
  if (from < first || from >= *to || *to - 1 > last) return nullptr;

  const Parameter bounds[] = {number(from), number(*to)};
  if (!fill_from_numbers(sampler, self, integer_type(type), bounds, generator)) return nullptr;
  if (self.is_floating_point()) convert_in_place(self);
  return &self;
}

Tensor* random_to(Tensor& self, int64_t to, Generator generator) {
  return random_from(self, 0, to, std::move(generator));
}

Tensor* random_any(Tensor& self, Generator generator) {
  return random_from(self, 0, {}, std::move(generator));
}

Tensor* randperm_out(int64_t n, Generator generator, Tensor& out) {
  const ScalarType type = out.scalar_type();
  const auto dtype = to_dtype(type);
  if (!dtype || type == at::kBool || is_wide_unsigned(type)) return nullptr;
  if (type == at::kBFloat16 && !out.is_cpu()) return nullptr;  // which torch refuses
  if (n <= 0 || n - 1 > exact_range(*dtype).last) return nullptr;
  if (out.sizes() != IntArrayRef(n)) out.resize_(n);
  if (!is_within_reach(out, generator) || !can_be_written(out)) return nullptr;
  const bool is_direct = out.is_contiguous() && (type == at::kLong || type == at::kInt);
  const Tensor order = is_direct ? out : allocate(out.sym_sizes(), at::kLong, out.device());
  write_orders(order, unreplayed_key(generator, out.device()), n);
  if (!is_direct) out.copy_(order);
  return &out;
}

}  // namespace

TORCHRAND_DEFINE_OPS {
  replace("random_", random_any);
  replace("random_.to", random_to);
  replace("random_.from", random_from);
  replace("randperm.generator_out", randperm_out);
}

}  // namespace torchrand::patch
