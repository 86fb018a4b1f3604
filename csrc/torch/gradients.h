// Autograd kernels for pure ops. All hold in backward mode, forward mode and torch.func.
#pragma once

#include "torch/schema.h"

namespace torchrand {

// Runs the op's own kernel, on tensors that need no gradient.
IValue call_below_autograd(const c10::OperatorHandle& op, Stack stack);

// Where a gradient is needed, the op is replaced by a composition of ops that have one.
Kernel composed_gradient(Kernel composition);

// An op's own derivatives. Both functions get its arguments, and must compute with ops, so that
// they can be differentiated and traced in their turn. Lists have an entry for each argument.
struct Derivatives {
  const char* node_name;
  std::vector<Tensor> (*backward)(const Stack& arguments, const Tensor& gradient,
                                  const std::vector<bool>& is_needed);
  Tensor (*forward)(const Stack& arguments, const std::vector<Tensor>& tangents);
  int unsaved = -1;  // a tensor argument that backward does not need
};
Kernel own_gradient(Derivatives derivatives);

// For a sampler: its parameters get zeros.
IValue zero_gradients(Arguments& arguments);
void attach_zero_gradients(const Tensor& sample, const std::vector<Tensor>& parameters);

// Likewise for `_<name>_(tensor, key, ...)`, where the old content gets zeros too.
IValue zero_gradients_in_place(Arguments& arguments);

}  // namespace torchrand
