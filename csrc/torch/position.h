// A module's position: the `step` buffer, which counts its runs.
#pragma once

#include "torch/checks.h"
#include "torch/replay.h"

namespace torchrand {

void check_position(const char* op, const Tensor& position);

// Advances the position and returns what it was, as one word or as a tensor on its device.
// `is_read` is false for a module without seeds, which only counts.
Taken take_step(const Tensor& position, int64_t amount, bool is_read);

// The same as a tensor, through a private op, for tracers and transforms to see.
Tensor take_step_tensor(const Tensor& position, const SymInt& amount, bool is_read);

}  // namespace torchrand
