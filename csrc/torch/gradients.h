// Autograd kernels for pure ops. All hold in backward mode, forward mode and torch.func.
#pragma once

#include "torch/schema.h"

namespace torchrand {

// Runs the op's own kernel, on tensors that need no gradient.
IValue call_below_autograd(const c10::OperatorHandle& op, Stack stack);

// Where a gradient is needed, the op is replaced by a composition of ops that have one.
Kernel composed_gradient(Kernel composition);

// For a sampler: its parameters get zeros.
IValue zero_gradients(Arguments& arguments);

// Likewise for `_<name>_(tensor, key, ...)`, where the old content gets zeros too.
IValue zero_gradients_in_place(Arguments& arguments);

}  // namespace torchrand
