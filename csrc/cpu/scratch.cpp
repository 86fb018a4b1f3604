#include "cpu/scratch.h"

#include <cassert>
#include <memory>

namespace torchrand {
namespace {

// Only the pages that a thread touches take memory.
struct alignas(64) Block {
  size_t used = 0;
  alignas(64) std::byte bytes[512 << 10];
};

thread_local std::unique_ptr<Block> block;

}  // namespace

void* borrow_scratch(size_t bytes) {
  if (!block) block.reset(new Block);
  block->used += bytes;
  assert(block->used <= sizeof block->bytes);
  return block->bytes + block->used - bytes;
}

void return_scratch(size_t bytes) { block->used -= bytes; }

}  // namespace torchrand
