// Everything that the C++ side takes from torch's internals. tests/test_compat.py fails if one of
// these changes its meaning.
#pragma once

#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <array>
#include <functional>

#include "core/job.h"

namespace torchrand::compat {

// Tensors

// Its memory holds its values: it is no subclass, wrapper or lazy negation.
bool is_ordinary(const at::Tensor& tensor);
bool is_ordinary_up_to_sign(const at::Tensor& tensor);
bool tracks_gradient(const at::Tensor& tensor);
inline bool is_plain(const at::Tensor& tensor) {
  return !tensor.defined() || (is_ordinary(tensor) && !tracks_gradient(tensor));
}

// Without a trip through the dispatcher.
at::Tensor empty_on_cpu(c10::IntArrayRef shape, c10::ScalarType dtype);

// Lets autograd notice that a saved tensor is stale.
void note_overwritten(const at::Tensor& tensor);

// As ATen's ops treat `out=`, with their warning if it held elements.
void resize_output(const at::Tensor& out, c10::IntArrayRef shape);

// Modes and transforms

// True if no tracer, mode or transform is watching this thread. Public ops can then call kernels
// directly, with the key by value, instead of going through the private ops.
bool is_unobserved();
bool is_in_func_transform();
inline bool has_torch_function_mode() { return at::impl::torch_function_mode_enabled(); }

// Calls mutate(tensor, original), where torch.func.functionalize would not understand the mutation.
void mutate_past_functionalize(
    const at::Tensor& tensor,
    const std::function<void(const at::Tensor&, const at::Tensor&)>& mutate);

// Generators

// Advances the generator, or else the device's default one. While a CUDA graph is being captured,
// the job points at the generator's state on the device.
KeyJob take_from_generator(const std::optional<at::Generator>& generator, c10::Device device);

// Autograd

void below_autograd(const std::function<void()>& work);

// Undefined if the tensor has none.
at::Tensor tangent_of(const at::Tensor& tensor);
at::Tensor without_tangent(const at::Tensor& tensor);
void set_tangent(const at::Tensor& tensor, const at::Tensor& tangent);

// From the output's gradient, the saved inputs, and which inputs need one, to their gradients.
using Backward = std::function<std::vector<at::Tensor>(
    const at::Tensor&, const std::vector<at::Tensor>&, const std::vector<bool>&)>;

// Adds a node to the graph as ATen's own ops do. torch.func would refuse an autograd::Function.
void record_backward(const char* name, const at::Tensor& output,
                     const std::vector<at::Tensor>& inputs, const std::vector<at::Tensor>& saved,
                     Backward backward);

// True inside either kind of checkpoint, and at times outside them.
bool may_be_checkpointed();

bool is_in_backward();
bool is_in_compiled_backward();
// Whether they are on for any reason but create_graph=True.
bool backward_has_enabled_gradients();
std::pair<int, uint64_t> running_task_and_node();

// Autograd numbers its nodes in order. This is the first that can use what is being computed.
uint64_t first_node_of_this_call();

// Tells states of the default CPU generator apart. Advancing it changes none of torch's numbers.
std::array<uint64_t, 3> default_generator_fingerprint();
void advance_default_generator_fingerprint();

}  // namespace torchrand::compat
