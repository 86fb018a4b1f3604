// Small kernels with known faults, or none, for the checks in gpu/floors.py.
#include "core/philox.h"
#include "core/unit.h"
#include "cuda/chunk.h"

namespace torchrand::cuda {

template <class Change>
__device__ void fill(float* out, uint64_t key, int lines, Change change) {
#pragma unroll 1
  for (int line = 0; line < lines; ++line) {
    const auto block = philox(counter_of(line, threadIdx.x), round_keys(key));
    Chunk<float, 4> chunk;
    for (int i = 0; i < 4; ++i) chunk.value[i] = change(unit_half_open(block.word[i]));
    chunk.store(out + 4 * line);
  }
}

extern "C" {

__global__ void plain(float* out, uint64_t key, int lines) {
  fill(out, key, lines, [](float x) { return x; });
}

__global__ void twenty_more(float* out, uint64_t key, int lines) {
  fill(out, key, lines, [](float x) {
    for (int i = 0; i < 20; ++i) x = fma(x, x, x);
    return x;
  });
}

__global__ void spilling(float* out, uint64_t key, int lines) {
  float recent[64] = {};
  fill(out, key, lines, [&](float x) { return recent[bits_of(x) % 64] += x; });
}

__global__ void arithmetic(float* x) { x[0] = sqrt(x[0]) * x[1] + x[2]; }
__global__ void nvccs_division(float* x) { x[0] = x[0] / x[1]; }
__global__ void our_division(float* x) { x[0] = moderate_quotient(x[0], x[1]); }

#ifdef WITH_INTRINSIC
__global__ void intrinsic(float* x) { x[0] = __sinf(x[0]); }
#endif
}

}  // namespace torchrand::cuda
