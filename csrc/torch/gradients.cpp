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

Kernel own_gradient(Derivatives derivatives) {
  return [derivatives](Arguments& arguments) -> IValue {
    const Tensor output = call_below_autograd(arguments.handle, arguments.values.vec()).toTensor();
    if (std::ranges::none_of(arguments.values, is_tracked)) return output;
    std::vector<Tensor> inputs, tangents;
    Stack others = arguments.values.vec();
    for (IValue& value : others) {
      inputs.push_back(value.isTensor() ? std::exchange(value, {}).toTensor() : Tensor());
      tangents.push_back(compat::tangent_of(inputs.back()));
    }
    const auto with_tensors = [others](const std::vector<Tensor>& tensors) {
      Stack whole = others;
      for (size_t k = 0; k < whole.size(); ++k) {
        if (tensors[k].defined()) whole[k] = tensors[k];
      }
      return whole;
    };

    if (c10::GradMode::is_enabled() && std::ranges::any_of(inputs, &Tensor::requires_grad)) {
      std::vector<Tensor> saved = inputs;
      if (derivatives.unsaved >= 0) saved[derivatives.unsaved].reset();
      compat::record_backward(
          derivatives.node_name, output, inputs, saved,
          [=](const Tensor& gradient, const auto& tensors, const auto& is_needed) {
            return derivatives.backward(with_tensors(tensors), gradient, is_needed);
          });
    }
    if (std::ranges::any_of(tangents, &Tensor::defined)) {
      for (Tensor& input : inputs) input = compat::without_tangent(input);
      compat::set_tangent(output, derivatives.forward(with_tensors(inputs), tangents));
    }
    return output;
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
