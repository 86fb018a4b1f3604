// Everything that the C++ side takes from torch's internals. tests/test_compat.py fails if one of
// these changes its meaning.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

namespace torchrand::compat {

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
