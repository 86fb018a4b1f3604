// From tensors to the job of a map.
#pragma once

#include "torch/parameters.h"
#include "torch/targets.h"

namespace torchrand {

// Each input is a number, or a tensor on the outputs' device that broadcasts to their shape as in
// torch. The outputs are dense and have one dtype and layout. A random map needs them contiguous.
struct MapCall {
  MapKernel Target::* kernel;
  c10::ArrayRef<Parameter> inputs;
  double setting = 0;

  void run(c10::ArrayRef<Tensor> outputs, const KeyArray& keys = {},
           const Window& window = {}) const;
};

}  // namespace torchrand
