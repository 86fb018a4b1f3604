// Keys and module positions are made on the device, so that each replay of a graph draws anew.
#include "core/philox.h"
#include "cuda/grid.h"

namespace torchrand::TORCHRAND_TARGET {
namespace {

struct MakeKeys {
  KeyJob job;
  int64_t count;
  Key* keys;

  TORCHRAND_INLINE void run(int64_t block, int thread) const {
    if (const int64_t i = block * kThreads + thread; i < count) keys[i] = make_key(job, i);
  }
};

struct Advance {
  int64_t* counter;
  int64_t amount;
  int64_t* before;

  TORCHRAND_INLINE void run(int64_t, int thread) const {
    if (thread > 0) return;
#ifdef __CUDA_ARCH__
    const int64_t held = atomicAdd(reinterpret_cast<unsigned long long*>(counter), amount);
#else
    const int64_t held = __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
#endif
    if (before) *before = held;
  }
};

void make(const KeyJob& job, int64_t count, Key* keys, Queue queue) {
  launch(MakeKeys{job, count, keys}, count, queue);
}

void advance(int64_t* counter, int64_t amount, int64_t* before, Queue queue) {
  launch(Advance{counter, amount, before}, 1, queue);
}

}  // namespace

KeyKernels key_kernels() { return {make, advance}; }

}  // namespace torchrand::TORCHRAND_TARGET
