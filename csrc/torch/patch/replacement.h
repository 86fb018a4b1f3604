// Kernels that stand in front of ATen's while the patch is on.
#pragma once

#include <torch/library.h>

#include "torch/register.h"

namespace torchrand::patch {

// The kernel that a replacement hides.
struct Original {
  c10::OperatorHandle op;
  c10::SafeKernelFunction kernel;

  template <class Result, class... Types>
  Result call(c10::DispatchKeySet keys, Types&... arguments) const {
    Stack stack{IValue(arguments)...};
    kernel.callBoxed(op, keys, &stack);
    if constexpr (std::is_same_v<Result, Tensor&>) {
      return std::get<Tensor&>(std::tie(arguments...));
    } else if constexpr (std::is_same_v<Result, Tensor>) {
      return stack[0].toTensor();
    } else {
      return {stack[0].toTensor(), stack[1].toTensor()};
    }
  }
};

// Where ATen has the kernel: on each device, or once for all as a composition of other ops.
enum class Level { Device, Composite };

using MakeKernel = std::function<torch::CppFunction(Original)>;
void add_replacement(const char* op, Level level, MakeKernel make);

// `op` is ATen's name with its overload, such as "bernoulli_.float". `ours` has the parameters of
// ATen's kernel, and answers with a pointer to the tensor that it has written, or with an optional
// result. An empty answer leaves the call to torch, which so keeps its own errors and all that we
// have no kernel for. Nothing may have been drawn by then.
template <class Answer, class... Types>
void replace(const char* op, Answer (*ours)(Types...), Level level = Level::Device) {
  using Value = std::remove_reference_t<decltype(*Answer())>;
  using Result = std::conditional_t<std::is_pointer_v<Answer>, Value&, Value>;
  add_replacement(op, level, [ours](Original theirs) {
    return torch::CppFunction([=](c10::DispatchKeySet keys, Types... arguments) -> Result {
      if (Answer answer = ours(arguments...)) return *std::move(answer);
      return theirs.call<Result>(keys, arguments...);
    });
  });
}

}  // namespace torchrand::patch
