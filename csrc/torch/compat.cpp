#include "torch/compat.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/FunctionalTensorWrapper.h>
#include <ATen/SavedTensorHooks.h>
#include <ATen/SequenceNumber.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/native/Resize.h>
#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>
#include <torch/csrc/autograd/graph_task.h>
#include <torch/csrc/autograd/saved_variable.h>

#ifdef TORCHRAND_WITH_CUDA
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <c10/cuda/CUDAGuard.h>
#endif

#include "core/philox.h"

namespace torchrand::compat {
namespace {

namespace autograd = torch::autograd;
using at::Tensor;
using c10::DispatchKey;

// The forward method of a torch.autograd.Function runs with both kinds of gradient off.
bool is_in_custom_forward() {
  const c10::AutogradState& state = c10::AutogradState::get_tls_state();
  return !state.get_fw_grad_mode() && !state.get_inference_mode();
}

at::CPUGeneratorImpl& default_generator() {
  return *at::check_generator<at::CPUGeneratorImpl>(at::detail::getDefaultCPUGenerator());
}

class BackwardNode final : public autograd::Node {
 public:
  BackwardNode(const char* name, const std::vector<Tensor>& saved, Backward backward)
      : name_(name), backward_(std::move(backward)) {
    for (const Tensor& tensor : saved) saved_.emplace_back(tensor, /*is_output=*/false);
  }

  std::string name() const override { return name_; }

  void release_variables() override {
    const std::lock_guard lock(mutex_);
    for (autograd::SavedVariable& tensor : saved_) tensor.reset_data();
  }

 private:
  autograd::variable_list apply(autograd::variable_list&& gradients) override {
    if (!gradients[0].defined()) return autograd::variable_list(num_outputs());
    const std::lock_guard lock(mutex_);
    std::vector<Tensor> saved;
    for (const autograd::SavedVariable& tensor : saved_) saved.push_back(tensor.unpack());
    std::vector<bool> is_needed;
    for (size_t k = 0; k < num_outputs(); ++k) is_needed.push_back(task_should_compute_output(k));
    return backward_(gradients[0], saved, is_needed);
  }

  const char* name_;
  std::vector<autograd::SavedVariable> saved_;
  Backward backward_;
};

// Releases differ in how a graph owns its nodes.
template <class Pointer = decltype(autograd::Edge::function), class... Types>
Pointer make_backward_node(Types&&... arguments) {
  if constexpr (std::is_same_v<Pointer, std::shared_ptr<autograd::Node>>) {
    return std::make_shared<BackwardNode>(std::forward<Types>(arguments)...);
  } else {
    return c10::make_intrusive<BackwardNode>(std::forward<Types>(arguments)...);
  }
}

}  // namespace

bool is_ordinary(const Tensor& tensor) {
  static const c10::DispatchKeySet kOrdinary{
      DispatchKey::CPU,         DispatchKey::CUDA,         DispatchKey::ADInplaceOrView,
      DispatchKey::AutogradCPU, DispatchKey::AutogradCUDA, DispatchKey::AutocastCPU,
      DispatchKey::AutocastCUDA};
  return (tensor.key_set() | kOrdinary) == kOrdinary;
}

bool is_ordinary_up_to_sign(const Tensor& tensor) {
  return tensor.is_neg() ? is_ordinary(tensor._neg_view()) : is_ordinary(tensor);
}

bool tracks_gradient(const Tensor& tensor) {
  return tensor.defined() &&
         ((tensor.requires_grad() && c10::GradMode::is_enabled()) || tensor._fw_grad(0).defined());
}

Tensor empty_on_cpu(c10::IntArrayRef shape, c10::ScalarType dtype) {
  return at::detail::empty_cpu(shape, dtype);
}

void note_overwritten(const Tensor& tensor) { tensor.unsafeGetTensorImpl()->bump_version(); }

void resize_output(const Tensor& out, c10::IntArrayRef shape) {
  at::native::resize_output(out, shape);
}

bool is_unobserved() {
  const c10::DispatchKeySet included = c10::impl::tls_local_dispatch_key_set().included_;
  return (included | c10::default_included_set) == c10::default_included_set;
}

bool is_in_func_transform() {
  return c10::impl::tls_is_dispatch_key_included(DispatchKey::FuncTorchDynamicLayerBackMode);
}

// It knows no mutation but ATen's. A tensor that it has not wrapped is outside its concern.
void mutate_past_functionalize(const Tensor& tensor,
                               const std::function<void(const Tensor&, const Tensor&)>& mutate) {
  if (!is_in_func_transform() ||
      !c10::impl::tls_is_dispatch_key_included(DispatchKey::Functionalize)) {
    return mutate(tensor, tensor);
  }
  namespace functional = at::functionalization::impl;
  const bool is_wrapped = functional::isFunctionalTensor(tensor);
  if (is_wrapped) functional::sync(tensor);
  const Tensor original = is_wrapped ? functional::from_functional_tensor(tensor) : tensor;
  Tensor mutated;
  {
    const at::AutoDispatchSkipFunctionalize below;
    mutated = is_wrapped ? original.clone() : original;
    mutate(mutated, original);
  }
  if (is_wrapped) tensor.copy_(mutated);
}

KeyJob take_from_generator(const std::optional<at::Generator>& generator,
                           [[maybe_unused]] c10::Device device) {
#ifdef TORCHRAND_WITH_CUDA
  if ((generator ? generator->device() : device).is_cuda()) {
    const c10::cuda::CUDAGuard guard(device);
    auto* source = at::get_generator_or_default<at::CUDAGeneratorImpl>(
        generator, at::cuda::detail::getDefaultCUDAGenerator(device.index()));
    const std::lock_guard lock(source->mutex_);
    const at::PhiloxCudaState state = source->philox_cuda_state(4);
    // Keeps these keys apart from those of a call that passes the generator's seed as its own.
    constexpr KeyTerm kSeed2{scalar::stream_tag("fresh")};
    if (!state.captured_) return {{state.seed_.val}, kSeed2, {state.offset_.val}};
    return {{0, state.seed_.ptr}, kSeed2, {state.offset_intragraph_, state.offset_.ptr}};
  }
#endif
  auto* source =
      generator ? at::check_generator<at::CPUGeneratorImpl>(generator) : &default_generator();
  const std::lock_guard lock(source->mutex_);
  return {{source->random64()}, {source->random64()}, {0}};
}

void below_autograd(const std::function<void()>& work) {
  const at::AutoDispatchBelowADInplaceOrView below;
  work();
}

Tensor tangent_of(const Tensor& tensor) { return tensor.defined() ? tensor._fw_grad(0) : tensor; }

Tensor without_tangent(const Tensor& tensor) {
  return tangent_of(tensor).defined() ? tensor._fw_primal(0) : tensor;
}

void set_tangent(const Tensor& tensor, const Tensor& tangent) {
  tensor._set_fw_grad(tangent, 0, /*is_inplace_op=*/false);
}

void record_backward(const char* name, const Tensor& output, const std::vector<Tensor>& inputs,
                     const std::vector<Tensor>& saved, Backward backward) {
  const auto node = make_backward_node(name, saved, std::move(backward));
  node->set_next_edges(autograd::collect_next_edges(inputs));
  autograd::set_history(output, node);
}

bool may_be_checkpointed() {
  if (!at::SavedTensorDefaultHooks::get_tls_state().stack.empty()) return true;
  // A compiled training graph is a custom function too, and turns view replay on.
  return is_in_custom_forward() && !c10::AutogradState::get_tls_state().get_view_replay_enabled();
}

bool is_in_backward() { return autograd::get_current_graph_task_id() != -1; }

bool is_in_compiled_backward() {
  const auto node = autograd::get_current_node();
  return node && node->name() == "CompiledFunctionBackward";
}

bool backward_has_enabled_gradients() {
  return c10::GradMode::is_enabled() && !autograd::get_current_graph_task_keep_graph();
}

std::pair<int, uint64_t> running_task_and_node() {
  const auto node = autograd::get_current_node();
  return {autograd::get_current_graph_task_id(), node ? node->sequence_nr() : 0};
}

uint64_t first_node_of_this_call() { return at::sequence_number::peek() - is_in_custom_forward(); }

std::array<uint64_t, 3> default_generator_fingerprint() {
  const std::lock_guard lock(default_generator().mutex_);
  const at::mt19937_data_pod twister = default_generator().engine().data();
  const auto& state = twister.state_;
  return {uint64_t{state[0]} << 32 | state[1], uint64_t{state[2]} << 32 | state.back(),
          static_cast<uint64_t>(twister.left_)};
}

// The twister never reads the low 31 bits of its first word again, so they can hold a count.
void advance_default_generator_fingerprint() {
  const std::lock_guard lock(default_generator().mutex_);
  at::mt19937 engine = default_generator().engine();
  at::mt19937_data_pod twister = engine.data();
  uint32_t& first = twister.state_[0];
  first = (first & at::UMASK) | ((first + 1) & at::LMASK);
  engine.set_data(twister);
  default_generator().set_engine(engine);
}

}  // namespace torchrand::compat
