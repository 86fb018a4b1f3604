// Uniform, normal and exponential draws. torch builds rand, randn and their kin on these.
#include <ATen/ExpandUtils.h>
#include <ATen/ops/view_as_real.h>

#include <numbers>

#include "core/formats.h"
#include "torch/compat.h"
#include "torch/patch/drawing.h"

namespace torchrand::patch {
namespace {

// A complex tensor is filled as if it had a last dimension of its two parts.
Tensor* fill_parts(const SamplerSpec& sampler, Tensor& self, c10::ArrayRef<Parameter> numbers,
                   const Generator& generator) {
  const auto fill = [&](const Tensor& parts) {
    return fill_from_numbers(sampler, parts, parts.scalar_type(), numbers, generator);
  };
  const bool has_parts = self.is_complex() && is_within_reach(self);
  return (has_parts ? fill(at::view_as_real(self)) : fill(self)) ? &self : nullptr;
}

Tensor* uniform_(Tensor& self, double from, double to, Generator generator) {
  static const SamplerSpec& sampler = sampler_named("uniform");
  const auto dtype = to_dtype(c10::toRealValueType(self.scalar_type()));
  if (!dtype || !scalar::is_floating(*dtype)) return nullptr;
  const double largest =
      *dtype == Dtype::Float64 ? scalar::largest<double>(*dtype) : scalar::largest<float>(*dtype);
  if (!(-largest <= from && from <= to && to <= largest && to - from <= largest)) return nullptr;
  return fill_parts(sampler, self, {number(from), number(to)}, generator);
}

Tensor* exponential_(Tensor& self, double rate, Generator generator) {
  static const SamplerSpec& sampler = sampler_named("exponential");
  return self.is_complex() ? nullptr : fill_parts(sampler, self, number(rate), generator);
}

Tensor* normal_(Tensor& self, double mean, double std, Generator generator) {
  static const SamplerSpec& sampler = sampler_named("normal");
  if (std < 0) return nullptr;  // which rounding could turn into a zero
  if (self.is_complex()) std /= std::numbers::sqrt2;
  return fill_parts(sampler, self, {number(mean), number(std)}, generator);
}

// torch.normal, where the mean, the deviation or both are tensors

Parameter parameter(double value) { return number(value); }
Parameter parameter(const Tensor& values) { return {{}, values}; }

// torch takes any mean and an infinite deviation. Our GPU kernel would stop at an assertion, and
// looking first would make the host wait, so it is given finite values and the rest is added after.
bool fill_normal_on_gpu(const SamplerSpec& sampler, const Tensor& output, Parameter mean,
                        Parameter std, const Generator& generator) {
  const Tensor given_mean = mean.tensor;
  if (given_mean.defined()) mean.tensor = given_mean.nan_to_num(0, 0, 0);
  if (std.tensor.defined()) std.tensor = std.tensor.nan_to_num(/*nan, which torch refuses=*/-1);
  if (!fill_from_tensors(sampler, output, {mean, std}, generator)) return false;
  if (given_mean.defined()) output.sub_(mean.tensor.sub_(given_mean));
  return true;
}

bool fill_normal(const Tensor& output, const Parameter& mean, const Parameter& std,
                 const Generator& generator) {
  static const SamplerSpec& sampler = sampler_named("normal");
  if (!is_real_float(output) || (std.number && std.number->toDouble() < 0)) return false;
  for (const Tensor& values : {mean.tensor, std.tensor}) {
    if (values.defined() &&
        (values.dtype() != output.dtype() || values.device() != output.device()))
      return false;
  }
  return output.is_cpu() ? fill_from_tensors(sampler, output, {mean, std}, generator)
                         : fill_normal_on_gpu(sampler, output, mean, std, generator);
}

IntArrayRef sizes_of(double) { return {}; }
IntArrayRef sizes_of(const Tensor& values) { return values.sizes(); }

template <class Mean, class Std>
std::optional<c10::DimVector> shape_of(const Mean& mean, const Std& std) {
  if (!at::are_expandable(sizes_of(mean), sizes_of(std))) return {};
  return at::infer_size_dimvector(sizes_of(mean), sizes_of(std));
}

template <class Mean, class Std>
std::optional<Tensor> normal(Mean mean, Std std, Generator generator) {
  const Tensor first = parameter(mean).number ? parameter(std).tensor : parameter(mean).tensor;
  const auto shape = shape_of(mean, std);
  if (!shape || !is_within_reach(first)) return {};
  Tensor output = allocate(c10::fromIntArrayRefSlow(*shape), first.scalar_type(), first.device());
  if (!fill_normal(output, parameter(mean), parameter(std), generator)) return {};
  return output;
}

template <class Mean, class Std>
Tensor* normal_out(Mean mean, Std std, Generator generator, Tensor& out) {
  // Beside a number for the deviation, torch lets the shape of `out` take part in broadcasting.
  const auto shape = std::is_same_v<Std, double> ? shape_of(mean, out) : shape_of(mean, std);
  if (!shape) return nullptr;
  compat::resize_output(out, *shape);
  return fill_normal(out, parameter(mean), parameter(std), generator) ? &out : nullptr;
}

}  // namespace

TORCHRAND_DEFINE_OPS {
  replace("uniform_", uniform_);
  replace("exponential_", exponential_);
  replace("normal_", normal_);
  replace("normal.Tensor_float", normal<const Tensor&, double>);
  replace("normal.float_Tensor", normal<double, const Tensor&>);
  replace("normal.Tensor_Tensor", normal<const Tensor&, const Tensor&>);
  replace("normal.Tensor_float_out", normal_out<const Tensor&, double>);
  replace("normal.float_Tensor_out", normal_out<double, const Tensor&>);
  replace("normal.Tensor_Tensor_out", normal_out<const Tensor&, const Tensor&>);
}

}  // namespace torchrand::patch
