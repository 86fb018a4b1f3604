#pragma once

#include "core/kernels.h"

namespace torchrand {

// Fewer elements than this take less time than waking a second thread.
inline constexpr int64_t kGrain = 1 << 14;

// `task(begin, end)` must not throw.
template <class Task>
void parallel_for(int64_t count, int64_t grain, Task task) {
  if (count <= grain) return task(0, count);
  run_in_parallel(
      count, grain,
      [](int64_t begin, int64_t end, void* context) { (*static_cast<Task*>(context))(begin, end); },
      &task);
}

}  // namespace torchrand
