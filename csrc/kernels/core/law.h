// What the op layer can ask of the map in maps/truncated_normal_law.h. Shared by every target.
#pragma once

namespace torchrand {

// Each is a function of loc, scale, low and high, and of what is listed. Saved programs hold these
// numbers, and torchrand/distributions.py repeats them.
enum class LawFunction {
  LogProb,   // a point
  Cdf,       // a point
  Quantile,  // the quantile itself, and perhaps its probability; the map gives only derivatives
  Entropy,
  Mean,
  Variance,
  Stddev,
  Divergence,  // the four parameters of the other distribution
};
inline constexpr int kMaxLawArguments = 8;

struct LawRequest {
  // Any other `part` is the argument by which the gradient is differentiated once more.
  static constexpr int kValue = -2, kGradient = -1;

  LawFunction function;
  int part;
  int wanted;  // a bit for each argument whose derivative is an output

  constexpr int to_setting() const { return wanted << 8 | int(function) << 4 | (part - kValue); }
  static constexpr LawRequest from_setting(int setting) {
    return {LawFunction(setting >> 4 & 15), (setting & 15) + kValue, setting >> 8};
  }
};

}  // namespace torchrand
