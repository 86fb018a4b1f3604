#include "torch/gradients.h"

#include <ATen/ops/ones.h>
#include <ATen/ops/where.h>

#include "torch/compat.h"

namespace torchrand {
namespace {

bool is_tracked(const IValue& value) {
  return value.isTensor() && compat::tracks_gradient(value.toTensor());
}

}  // namespace

IValue call_below_autograd(const c10::OperatorHandle& op, Stack stack) {
  IValue result;
  compat::below_autograd([&] { result = Op(op).call(std::move(stack)); });
  return result;
}

Kernel composed_gradient(Kernel composition) {
  return [composition](Arguments& arguments) {
    if (std::ranges::any_of(arguments.values, is_tracked)) return composition(arguments);
    return call_below_autograd(arguments.handle, arguments.values.vec());
  };
}

// Unlike a product with zero, where() gives a zero gradient to an infinite parameter too.
IValue zero_gradients(Arguments& arguments) {
  Stack detached = arguments.values.vec();
  for (IValue& value : detached) {
    if (is_tracked(value)) value = value.toTensor().detach();
  }
  Tensor sample = call_below_autograd(arguments.handle, std::move(detached)).toTensor();
  for (const IValue& value : arguments.values) {
    if (!is_tracked(value) || !sample.is_floating_point()) continue;
    const Tensor always = at::ones({}, sample.options().dtype(at::kBool));
    sample = at::where(always, sample, value.toTensor().sum().to(sample.options()));
  }
  return sample;
}

IValue zero_gradients_in_place(Arguments& arguments) {
  const c10::ArrayRef<IValue> values = arguments.values;
  if (std::ranges::none_of(values, is_tracked))
    return call_below_autograd(arguments.handle, values.vec());
  const Tensor tensor = values[0].toTensor();
  Stack stack{values[1], tensor.sym_sizes(), tensor.scalar_type()};
  stack.insert(stack.end(), values.begin() + 2, values.end());
  const std::string name = c10::str("_", arguments.op);
  tensor.copy_(Op(name.substr(0, name.size() - 1)).call(std::move(stack)).toTensor());
  return {};
}

}  // namespace torchrand
