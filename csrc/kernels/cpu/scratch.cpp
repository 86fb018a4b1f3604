#include "cpu/scratch.h"

#include <cassert>
#include <memory>

namespace torchrand {
namespace {

// Only the pages that a thread touches take memory.
struct alignas(64) Arena {
  size_t used = 0;
  alignas(64) std::byte bytes[512 << 10];
};

thread_local std::unique_ptr<Arena> arena;

}  // namespace

void* borrow_scratch(size_t bytes) {
  if (!arena) arena.reset(new Arena);
  arena->used += bytes;
  assert(arena->used <= sizeof arena->bytes);
  return arena->bytes + arena->used - bytes;
}

void return_scratch(size_t bytes) { arena->used -= bytes; }

}  // namespace torchrand
