#include "ops/compat.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/SavedTensorHooks.h>
#include <ATen/SequenceNumber.h>
#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/graph_task.h>

namespace torchrand::compat {
namespace {

namespace autograd = torch::autograd;

// The forward method of a torch.autograd.Function runs with both kinds of gradient off.
bool is_in_custom_forward() {
  const c10::AutogradState& state = c10::AutogradState::get_tls_state();
  return !state.get_fw_grad_mode() && !state.get_inference_mode();
}

at::CPUGeneratorImpl& default_generator() {
  return *at::check_generator<at::CPUGeneratorImpl>(at::detail::getDefaultCPUGenerator());
}

}  // namespace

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
