#include "core/philox.h"
#include "cpu/threads.h"

namespace torchrand::TORCHRAND_TARGET {
namespace {

void make(const KeyJob& job, int64_t count, Key* keys, Queue) {
  parallel_for(count, kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) keys[i] = make_key(job, i);
  });
}

void advance(int64_t* counter, int64_t amount, int64_t* before, Queue) {
  const int64_t held = __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
  if (before) *before = held;
}

}  // namespace

KeyKernels key_kernels() { return {make, advance}; }

}  // namespace torchrand::TORCHRAND_TARGET
