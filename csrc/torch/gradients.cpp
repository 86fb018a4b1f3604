#include "torch/gradients.h"

#include <ATen/ops/zeros_like.h>

#include "torch/compat.h"
#include "torch/streams.h"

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

void attach_zero_gradients(const Tensor& sample, const std::vector<Tensor>& parameters) {
  if (!sample.is_floating_point()) return;
  std::vector<Tensor> inputs;
  std::vector<std::pair<Shape, at::TensorOptions>> forms;  // not the tensors, which may change
  bool has_tangent = false;
  for (const Tensor& parameter : parameters) {
    has_tangent |= compat::tangent_of(parameter).defined();
    if (!parameter.requires_grad() || !c10::GradMode::is_enabled()) continue;
    inputs.push_back(parameter);
    forms.emplace_back(Shape(parameter.sym_sizes()), parameter.options());
  }
  if (!inputs.empty()) {
    compat::record_backward("TorchrandSampleBackward", sample, inputs, {},
                            [forms](const Tensor& gradient, auto&, auto&) {
                              // A sum of nothing is 0 even for an infinite gradient, and can be
                              // differentiated again.
                              const Tensor zero = gradient.unsqueeze(0).narrow(0, 0, 0).sum();
                              std::vector<Tensor> gradients;
                              for (const auto& [shape, options] : forms)
                                gradients.push_back(zero.to(options).expand_symint(shape));
                              return gradients;
                            });
  }
  if (has_tangent) compat::set_tangent(sample, at::zeros_like(sample));
}

IValue zero_gradients(Arguments& arguments) {
  const Tensor sample = call_below_autograd(arguments.handle, arguments.values.vec()).toTensor();
  std::vector<Tensor> parameters;
  for (const IValue& value : arguments.values) {
    if (is_tracked(value)) parameters.push_back(value.toTensor());
  }
  attach_zero_gradients(sample, parameters);
  return sample;
}

IValue zero_gradients_in_place(Arguments& arguments) {
  const c10::ArrayRef<IValue> values = arguments.values;
  if (std::ranges::none_of(values, is_tracked))
    return call_below_autograd(arguments.handle, values.vec());
  const Tensor tensor = values[0].toTensor();
  check_tensor(arguments.op, "tensor", tensor);
  check_key_beside(arguments.op, values[1].toTensor(), "tensor", tensor);
  if (compat::is_ordinary(tensor)) check_elements_apart(arguments.op, tensor);
  Stack stack{values[1], tensor.sym_sizes(), tensor.scalar_type()};
  stack.insert(stack.end(), values.begin() + 2, values.end());
  const std::string name = c10::str("_", arguments.op);
  tensor.copy_(Op(name.substr(0, name.size() - 1)).call(std::move(stack)).toTensor());
  return {};
}

}  // namespace torchrand
