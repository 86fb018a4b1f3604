// Launches a kernel body over a grid of threads.
//
// A body has run(block, thread). One with a Shared type has kPhases and run(phase, block, thread,
// shared) instead, and its whole block finishes each phase before the next.
#pragma once

#include <stdexcept>
#include <string>

#include "core/kernels.h"
#include "core/lanes.h"

namespace torchrand::TORCHRAND_TARGET {

inline constexpr int kThreads = 256;
inline constexpr int kWarp = 32;

// Enough to fill a large GPU. Threads take more than one item only once there are this many.
inline constexpr int64_t kBusyThreads = kThreads * 1024;

template <class Body>
concept HasPhases = requires { typename Body::Shared; };

// How many blocks must fit in an SM. It leaves a thread 255, 128, 80 or 64 registers.
template <class Body>
inline constexpr int kResidentBlocks = 1;
template <class Body>
  requires(Body::kResidentBlocks > 0)
inline constexpr int kResidentBlocks<Body> = Body::kResidentBlocks;

// Divides numbers in [0, 2^63) by multiplying, since a GPU has no instruction for it.
struct Divisor {
  int64_t value;
  uint64_t multiplier;
  int shift = 0;

  Divisor(int64_t divisor = 1) : value(divisor) {
    while ((divisor - 1) >> shift) ++shift;
    multiplier = (static_cast<unsigned __int128>(1) << (63 + shift)) / divisor + 1;
  }

  TORCHRAND_INLINE int64_t quotient(int64_t number) const {
    return mulhilo(multiplier, 2 * static_cast<uint64_t>(number)).high >> shift;
  }

  // Leaves the quotient in `number`, and returns the remainder.
  TORCHRAND_INLINE int64_t take_digit(int64_t& number) const {
    const int64_t whole = number;
    number = quotient(whole);
    return whole - number * value;
  }
};

#ifdef __CUDACC__
template <class Body>
__global__ void __launch_bounds__(kThreads, kResidentBlocks<Body>)
    kernel(const __grid_constant__ Body body) {
  if constexpr (HasPhases<Body>) {
    __shared__ typename Body::Shared shared;
#pragma unroll
    for (int phase = 0; phase < Body::kPhases; ++phase) {
      if (phase > 0) __syncthreads();
      body.run(phase, blockIdx.x, threadIdx.x, shared);
    }
  } else {
    body.run(blockIdx.x, threadIdx.x);
  }
}

template <class Body>
void launch(const Body& body, int64_t threads, Queue queue) {
  static_assert(sizeof(Body) <= 4096, "CUDA's limit on kernel arguments");
  const int64_t blocks = ceil_div(threads, kThreads);
  if (blocks > INT32_MAX) throw std::length_error("torchrand: too many elements for one launch");
  kernel<<<static_cast<unsigned>(blocks), kThreads, 0, static_cast<cudaStream_t>(queue)>>>(body);
  if (const cudaError_t error = cudaGetLastError()) {
    throw std::runtime_error(std::string("torchrand: CUDA error: ") + cudaGetErrorString(error));
  }
}
#endif

}  // namespace torchrand::TORCHRAND_TARGET

#ifndef __CUDACC__
#include "host_grid/launch.h"  // the tests' stand-in for a GPU
#endif
