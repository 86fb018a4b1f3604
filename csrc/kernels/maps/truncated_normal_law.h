// One function of a truncated normal, its gradient, or a column of its Hessian, times a weight.
// The inputs are that weight and the function's arguments.
#pragma once

#include "core/map.h"
#include "core/truncated_law.h"

namespace torchrand::TORCHRAND_TARGET::truncated_normal_law {

template <class Real>
  requires std::is_same_v<Real, double>
struct Map : NoWords<1> {
  using Work = Real;
  static constexpr int kInputs = 1 + kMaxLawArguments, kOutputs = kMaxLawArguments, kRegisters = 4;

  static LawRequest plan(double setting) { return LawRequest::from_setting(int(setting)); }

  template <class V, class Words>
  static TORCHRAND_INLINE void apply(const LawRequest& request, const V* in, V* out, Words) {
    const auto [function, part, wanted] = request;
    const V weight = in[0], *const arguments = in + 1;
    const Mask<V> is_defined = law::is_defined(function, arguments);
    // Processors differ in the NaN that arithmetic gives.
    const auto checked = [&](V x) TORCHRAND_LAMBDA {
      return select(is_defined && x == x, x, double{NAN});
    };
    if (part == LawRequest::kValue) {
      out[0] = checked(law::value(function, arguments));
      return;
    }
    V by[kMaxLawArguments];
    if (part == LawRequest::kGradient) {
      law::gradient(function, arguments, by);
    } else {
      law::hessian_column(function, part, arguments, by);
    }
    // A result that was not used must not pass on an overflow in its derivative.
    const Mask<V> is_zero = weight == 0.0 || law::is_outside(function, arguments);
    for (int k = 0; wanted >> k; ++k) {
      if (wanted >> k & 1) *out++ = checked(select(is_zero, 0.0, by[k] * weight));
    }
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::truncated_normal_law
