// What only Python knows about the calling thread. The library runs without these too.
#pragma once

#include <cstdint>
#include <optional>

namespace torchrand {

// What is running inside a backward pass.
enum class Caller { Hook, CustomBackward, Checkpoint };

struct PythonHooks {
  std::optional<uint64_t> (*worker_seed)() = nullptr;  // set only where there could be a worker
  Caller (*backward_caller)() = nullptr;
};

__attribute__((visibility("default"))) PythonHooks& python_hooks();

// In between, this thread's modules count their runs from an offset that the seed gives.
__attribute__((visibility("default"))) void enter_block(uint64_t seed);
__attribute__((visibility("default"))) void leave_block();

}  // namespace torchrand
