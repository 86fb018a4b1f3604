// Kernel code is compiled once per target, each time into that target's own namespace. Otherwise
// the linker could hand the AVX-512 copy of an inline function to a processor without AVX-512.
#pragma once

#include <cstdint>

#ifndef TORCHRAND_TARGET
#define TORCHRAND_TARGET scalar
#endif

// What is RARE stays out of a GPU's loops. On a CPU, a call would spill every vector register.
#ifdef __CUDACC__
#define TORCHRAND_INLINE __host__ __device__ __forceinline__
#define TORCHRAND_OUT_OF_LINE __host__ __device__ __noinline__
#define TORCHRAND_LAMBDA
#define TORCHRAND_RARE inline TORCHRAND_OUT_OF_LINE
#else
#define TORCHRAND_INLINE inline __attribute__((always_inline))
#define TORCHRAND_OUT_OF_LINE __attribute__((noinline))
#define TORCHRAND_LAMBDA __attribute__((always_inline))
#define TORCHRAND_RARE TORCHRAND_INLINE
#endif

#if defined(__CUDA_ARCH__)
#define TORCHRAND_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define TORCHRAND_UNROLL
#elif defined(__clang__)
#define TORCHRAND_UNROLL _Pragma("unroll")
#else
#define TORCHRAND_UNROLL _Pragma("GCC unroll 32")
#endif

#if defined(__CUDA_ARCH__)
#define TORCHRAND_KEEP_LOOP _Pragma("unroll 1")
#define TORCHRAND_HOST_ASSERT(condition)
#else
#define TORCHRAND_HOST_ASSERT assert  // for what a GPU would demand by itself
#define TORCHRAND_KEEP_LOOP
#endif
