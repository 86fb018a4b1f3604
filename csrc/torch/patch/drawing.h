// What the replacements have in common. Each first makes the checks in which torch is stricter than
// we are, and then these, in which we are stricter.
#pragma once

#include "torch/patch/replacement.h"
#include "torch/sampler.h"

namespace torchrand::patch {

using Generator = std::optional<at::Generator>;

// Whether our kernels can use the tensor, and torch would use the generator with it.
bool is_within_reach(const Tensor& tensor, const Generator& generator = {});

// Whether each element has an address of its own.
bool can_be_written(const Tensor& tensor);

// Of 16 bits or more.
inline bool is_real_float(const Tensor& x) { return x.is_floating_point() && x.itemsize() > 1; }

// Few of torch's kernels take these.
inline bool is_wide_unsigned(ScalarType dtype) {
  return dtype == at::kUInt16 || dtype == at::kUInt32 || dtype == at::kUInt64;
}

// Whether our own checks let the call through.
template <class Checks>
bool passes(Checks checks) {
  try {
    checks();
    return true;
  } catch (const c10::ValueError&) {
  } catch (const c10::TypeError&) {
  }
  return false;
}

inline Parameter number(c10::Scalar value) { return {std::move(value), {}}; }

// Both fill the tensor as the sampler's unseeded op would, unless that op would refuse.

// The elements are written as `written`, which is as wide as the tensor's own dtype.
bool fill_from_numbers(const SamplerSpec& sampler, const Tensor& tensor, ScalarType written,
                       c10::ArrayRef<Parameter> numbers, const Generator& generator);

// Those parameters that are tensors broadcast as in torch.
bool fill_from_tensors(const SamplerSpec& sampler, const Tensor& tensor, Parameters parameters,
                       const Generator& generator);

}  // namespace torchrand::patch
