#include "ops/targets.h"

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace torchrand {

TORCHRAND_FOR_EACH_TARGET(TORCHRAND_DECLARE_IN_TARGET, ShuffleKernels shuffle_kernels();)

namespace {

// From the slowest to the fastest.
std::vector<Target> usable() {
  std::vector<Target> targets{Target::host_grid, Target::scalar};
#ifdef __aarch64__
  targets.push_back(Target::neon);
#else
  __builtin_cpu_init();
  // Every processor with AVX2 and FMA also has F16C.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return targets;
  targets.push_back(Target::avx2);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    targets.push_back(Target::avx512);
  }
#endif
  return targets;
}

std::atomic<Target> chosen = usable().back();

}  // namespace

ShuffleKernels shuffle_kernels(Target target) {
  constexpr ShuffleKernels (*kByTarget[])() = {
      TORCHRAND_FOR_EACH_TARGET(TORCHRAND_ADDRESS_IN_TARGET, shuffle_kernels)};
  return kByTarget[static_cast<int>(target)]();
}

Target cpu_target() { return chosen.load(std::memory_order_relaxed); }

Target host_target() { return cpu_target() == Target::host_grid ? Target::scalar : cpu_target(); }

std::vector<std::string> built_targets() {
#define TORCHRAND_NAME(target, unused) #target,
  return {TORCHRAND_FOR_EACH_TARGET(TORCHRAND_NAME, )};
}

std::string target_name(Target target) { return built_targets()[static_cast<int>(target)]; }

std::vector<std::string> usable_cpu_targets() {
  std::vector<std::string> names;
  for (const Target target : usable()) names.push_back(target_name(target));
  return names;
}

void force_cpu_target(const std::string& name) {
  std::string choices;
  for (const Target target : usable()) {
    if (target_name(target) == name) return chosen.store(target);
    choices += " " + target_name(target);
  }
  throw std::invalid_argument("torchrand: CPU target '" + name + "' is not one of:" + choices);
}

}  // namespace torchrand
