#include "torch/targets.h"

#include <atomic>

#include "torch/register.h"

namespace torchrand {
namespace {

// From the slowest to the fastest.
std::vector<const Target*> usable_targets() {
#ifdef __aarch64__
  return {&scalar::target, &neon::target};
#else
  __builtin_cpu_init();
  // Every processor with AVX2 and FMA also has F16C.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return {&scalar::target};
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    return {&scalar::target, &avx2::target, &avx512::target};
  }
  return {&scalar::target, &avx2::target};
#endif
}

std::vector<const Target*> usable = usable_targets();
std::atomic<const Target*> chosen = usable.back();

std::vector<std::string> usable_names() {
  std::vector<std::string> names;
  for (const Target* target : usable) names.push_back(target->name);
  return names;
}

void force_cpu_target(std::string name) {
  const auto found = std::ranges::find(usable, name, &Target::name);
  TORCH_CHECK_VALUE(found != usable.end(), "torchrand: CPU target '", name,
                    "' is not one of: ", c10::Join(" ", usable_names()));
  chosen = *found;
}

std::string cpu_target_name() { return cpu_target().name; }

}  // namespace

void add_cpu_target(const Target& target) { usable.insert(usable.begin(), &target); }

const Target& cpu_target() { return *chosen.load(std::memory_order_relaxed); }

const Target& host_target() {
  return cpu_target().shuffle().tensorflow_swaps ? cpu_target() : scalar::target;
}

TORCHRAND_DEFINE_OPS {
  define_query("_usable_cpu_targets() -> str[]", typed(usable_names));
  define_query("_cpu_target() -> str", typed(cpu_target_name));
  define_query("_force_cpu_target(str name) -> ()", typed(force_cpu_target));
}

}  // namespace torchrand
