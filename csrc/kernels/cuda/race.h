// The part of ChoiceKernels that race.cu defines.
#pragma once

#include "core/compiler.h"
#include "core/kernels.h"

namespace torchrand::TORCHRAND_TARGET {

bool race_selects(const ChoiceJob& job);
int64_t race_workspace_bytes(const ChoiceJob& job);
void race(const ChoiceJob& job, Queue queue);

}  // namespace torchrand::TORCHRAND_TARGET
