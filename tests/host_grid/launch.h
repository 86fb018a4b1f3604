// A launch as a pair of loops, which lets every test run the CUDA bodies where there is no GPU.
#pragma once

#include <cstring>
#include <typeinfo>

#include "core/float_mode.h"
#include "host_grid/observer.h"

namespace torchrand::TORCHRAND_TARGET {

template <class Body>
void launch(const Body& body, int64_t threads, Queue) {
  if (threads < 1) throw std::length_error("torchrand: CUDA refuses an empty grid");
  if (observer.on_launch) observer.on_launch(typeid(Body).name(), threads);
  const KeepSubnormals keep_subnormals;
  if constexpr (!HasPhases<Body>) {
    if (const int64_t only = observer.only_thread; only >= 0)
      return body.run(only / kThreads, only % kThreads);
  }
  // Backwards, so that a thread which writes past its share spoils a finished one.
  for (int64_t block = ceil_div(threads, kThreads) - 1; block >= 0; --block) {
    if constexpr (HasPhases<Body>) {
      typename Body::Shared shared;
      memset(static_cast<void*>(&shared), 0xa5, sizeof shared);
      for (int phase = 0; phase < Body::kPhases; ++phase) {
        for (int thread = kThreads - 1; thread >= 0; --thread)
          body.run(phase, block, thread, shared);
      }
    } else {
      for (int thread = kThreads - 1; thread >= 0; --thread) body.run(block, thread);
    }
  }
}

}  // namespace torchrand::TORCHRAND_TARGET
