#pragma once

#include <cstdint>

namespace torchrand {

using RangeTask = void (*)(int64_t begin, int64_t end, void* context);

// at::parallel_for over [0, count), behind a signature that needs no torch header.
void run_in_parallel(int64_t count, int64_t grain, RangeTask task, void* context);

// `task(begin, end)` must not throw.
template <class Task>
void parallel_for(int64_t count, int64_t grain, Task task) {
  if (count <= grain) return task(0, count);
  run_in_parallel(
      count, grain,
      [](int64_t begin, int64_t end, void* context) { (*static_cast<Task*>(context))(begin, end); },
      &task);
}

// Fewer elements than this take less time than waking a second thread.
inline constexpr int64_t kGrain = 1 << 14;

}  // namespace torchrand
