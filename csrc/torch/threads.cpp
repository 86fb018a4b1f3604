// Lends torch's threads to the CPU kernels.
#include <pthread.h>
#include <torch/csrc/stable/c/shim.h>

#include <fstream>
#include <sstream>
#include <stdexcept>

#include "core/kernels.h"

// From the OpenMP runtime that torch has loaded, if any.
extern "C" __attribute__((weak, visibility("default"))) int omp_pause_resource_all(int kind);

namespace torchrand {
namespace {

bool was_forked() {
  constexpr unsigned kForkedWithoutExec = 0x40;
  std::string line, skipped;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int field = 3; field < 9; ++field) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return flags & kForkedWithoutExec;
}

// A forked child inherits GNU OpenMP's pool but not its threads, and would wait for them for ever.
// So the pool ends before each fork, and both sides start a new one when they next need it. If
// this library was loaded after a fork, it is too late for that.
const bool kHasThreads = [] {
  if (was_forked()) return false;
  constexpr int kKeepSettings = 1;
  if (omp_pause_resource_all) {
    pthread_atfork([] { omp_pause_resource_all(kKeepSettings); }, nullptr, nullptr);
  }
  return true;
}();

}  // namespace

// This entry point calls at::parallel_for inside libtorch. Expanding that template here would need
// -fopenmp, which with Clang brings in a second runtime that ignores torch.set_num_threads.
void run_in_parallel(int64_t count, int64_t grain, RangeTask task, void* context) {
  if (!kHasThreads) return task(0, count, context);
  if (torch_parallel_for(0, count, grain, task, context) != AOTI_TORCH_SUCCESS) {
    throw std::runtime_error("torchrand: at::parallel_for failed");
  }
}

}  // namespace torchrand
