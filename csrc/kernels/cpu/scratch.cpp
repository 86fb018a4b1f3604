#include "cpu/scratch.h"

#include <sys/mman.h>

#include <cassert>
#include <memory>

#include "core/kernels.h"

namespace torchrand {
namespace {

// Only the pages that a thread touches take memory.
struct alignas(64) Arena {
  size_t used = 0;
  alignas(64) std::byte bytes[512 << 10];
};

constexpr size_t kLargestBorrowed = 64 << 10;

thread_local std::unique_ptr<Arena> arena;

}  // namespace

void* borrow_scratch(size_t bytes) {
  Arena* ours = arena.get();
  if (!ours) arena.reset(ours = new Arena);
  ours->used += bytes;
  assert(ours->used <= sizeof ours->bytes);
  return ours->bytes + ours->used - bytes;
}

void return_scratch(size_t bytes) { arena->used -= bytes; }

Buffer::Buffer(size_t bytes) : bytes_((bytes + 63) / 64 * 64) {
  memory_ = bytes_ > kLargestBorrowed ? operator new(bytes_, std::align_val_t{64})
                                      : borrow_scratch(bytes_);
  prefer_huge_pages(memory_, bytes_);
}

Buffer::~Buffer() {
  bytes_ > kLargestBorrowed ? operator delete(memory_, std::align_val_t{64})
                            : return_scratch(bytes_);
}

void prefer_huge_pages(const void* memory, uint64_t bytes) {
  constexpr uintptr_t kHugePage = 2 << 20;
  if (bytes < 2 * kHugePage) return;
  const auto address = reinterpret_cast<uintptr_t>(memory);
  const uintptr_t first = (address + kHugePage - 1) & -kHugePage,
                  end = (address + bytes) & -kHugePage;
  madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);  // advice may be ignored
}

}  // namespace torchrand
