// Launches a kernel body over a grid of threads. Without nvcc the same launch is a pair of loops:
// that is the host_grid target, which lets every test run the CUDA bodies where there is no GPU.
#pragma once

#include <stdexcept>
#include <string>

#include "core/float_mode.h"
#include "core/kernels.h"
#include "core/lanes.h"

namespace torchrand::TORCHRAND_TARGET {

inline constexpr int kThreads = 256;
inline constexpr int kWarp = 32;

// A body has run(block, thread). One with a Shared type has prepare(block, thread, shared), which
// the whole block finishes first, and then run(block, thread, shared).
template <class Body>
concept UsesSharedMemory = requires { typename Body::Shared; };

#ifdef __CUDACC__
template <class Body>
__global__ void __launch_bounds__(kThreads) kernel(const __grid_constant__ Body body) {
  if constexpr (UsesSharedMemory<Body>) {
    __shared__ typename Body::Shared shared;
    body.prepare(blockIdx.x, threadIdx.x, shared);
    __syncthreads();
    body.run(blockIdx.x, threadIdx.x, shared);
  } else {
    body.run(blockIdx.x, threadIdx.x);
  }
}

template <class Body>
void launch(const Body& body, int64_t blocks, Stream stream) {
  static_assert(sizeof(Body) <= 4096, "CUDA's limit on kernel arguments");
  if (blocks > INT32_MAX) throw std::length_error("torchrand: too many elements for one launch");
  kernel<<<static_cast<unsigned>(blocks), kThreads, 0, static_cast<cudaStream_t>(stream)>>>(body);
  if (const cudaError_t error = cudaGetLastError()) {
    throw std::runtime_error(std::string("torchrand: CUDA error: ") + cudaGetErrorString(error));
  }
}
#else
template <class Body>
void launch(const Body& body, int64_t blocks, Stream) {
  if (blocks < 1) throw std::length_error("torchrand: CUDA refuses an empty grid");
  const KeepSubnormals keep_subnormals;
  // Backwards, so that a thread which writes past its share spoils a finished one.
  for (int64_t block = blocks - 1; block >= 0; --block) {
    if constexpr (UsesSharedMemory<Body>) {
      typename Body::Shared shared;
      for (int thread = kThreads - 1; thread >= 0; --thread) body.prepare(block, thread, shared);
      for (int thread = kThreads - 1; thread >= 0; --thread) body.run(block, thread, shared);
    } else {
      for (int thread = kThreads - 1; thread >= 0; --thread) body.run(block, thread);
    }
  }
}
#endif

// Deals items out to threads. A warp takes consecutive items, 32 at a time, so its accesses
// coalesce and a thread's items lie close enough together to share their set-up.
struct Deal {
  int64_t items;
  int depth;  // items for each thread

  // Threads take more than one item only once there are enough blocks to fill a large GPU.
  Deal(int64_t count, int most_depth)
      : items(count), depth(clamp<int64_t, int64_t>(count / (kThreads * 1024), 1, most_depth)) {}

  int64_t blocks() const { return ceil_div(items, kThreads * depth); }

  template <class Visit>
  TORCHRAND_INLINE void for_each(int64_t block, int thread, Visit visit) const {
    const int64_t first = (block * kThreads + thread / kWarp * kWarp) * depth + thread % kWarp;
    const int64_t end = min(items, first + depth * kWarp);
    for (int64_t item = first; item < end; item += kWarp) visit(item);
  }
};

}  // namespace torchrand::TORCHRAND_TARGET
