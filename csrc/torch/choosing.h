// From tensors to the jobs of the kernels that draw indices by their weights.
#pragma once

#include "torch/streams.h"

namespace torchrand {

// One call of categorical or multinomial: everything but its keys.
class ChoiceCall {
 public:
  // Checks everything but the values. The window is that of `weights`, and must hold whole rows.
  ChoiceCall(const char* op, const Tensor& weights, bool are_logits, SymInt samples,
             bool replacement, Window window = {});

  // On a CPU this refuses bad values, before any key has been drawn. A GPU's kernels assert
  // instead.
  void survey();

  Tensor choose(const KeyArray& keys) const;

  SymIntArrayRef rows_shape() const { return weights_.sym_sizes().slice(0, weights_.dim() - 1); }
  Shape output_shape() const;

 private:
  [[noreturn]] void refuse_row(int64_t row) const;

  const char *op_, *argument_;
  Tensor weights_, surveys_;
  SymInt samples_;
  bool is_race_;
  Window window_;
  Weights described_;
};

}  // namespace torchrand
