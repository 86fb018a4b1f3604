#include "cpu/threads.h"

#include <torch/csrc/stable/c/shim.h>

#include <stdexcept>

namespace torchrand {

// This entry point calls at::parallel_for inside libtorch. Expanding that template here would need
// -fopenmp, which with Clang brings in a second runtime that ignores torch.set_num_threads.
void run_in_parallel(int64_t count, int64_t grain, RangeTask task, void* context) {
  if (torch_parallel_for(0, count, grain, task, context) != AOTI_TORCH_SUCCESS) {
    throw std::runtime_error("torchrand: at::parallel_for failed");
  }
}

}  // namespace torchrand
