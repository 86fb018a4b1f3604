// Prints a hash of each kernel's output on each target, with no torch, so that it can be built by
// other compilers and for other processors.
#include <cmath>
#include <cstdio>
#include <cstring>
#include <vector>

#include "cpu/threads.h"
#include "ops/targets.h"

namespace torchrand {

void run_in_parallel(int64_t count, int64_t, RangeTask task, void* context) {
  task(0, count, context);
}

TORCHRAND_DECLARE_SAMPLER(uniform)
TORCHRAND_DECLARE_SAMPLER(truncated_normal)
TORCHRAND_DECLARE_SAMPLER(parameterized_truncated_normal)
TORCHRAND_DECLARE_SAMPLER(tensorflow_uniform)
TORCHRAND_DECLARE_SAMPLER(tensorflow_uniform_int)
TORCHRAND_DECLARE_SAMPLER(tensorflow_truncated_normal)
TORCHRAND_FOR_EACH_TARGET(TORCHRAND_DECLARE_IN_TARGET, ShuffleKernels shuffle_kernels();)

namespace {

constexpr int64_t kCount = 60'000;
constexpr Key kKey{0x0123456789abcdef, 7, 0xffffff00};

struct Column {
  Role role;
  std::vector<double> values;  // the sets go round these
};

void absorb(uint64_t& hash, const std::vector<uint64_t>& words) {
  for (const uint64_t word : words) hash = (hash ^ word ^ hash >> 29) * 0x100000001b3;
}

uint64_t sampler_hash(SamplerKernels (*find)(Target, Dtype), Target target,
                      const std::vector<Column>& columns) {
  uint64_t hash = 0;
  for (int dtype = 0; dtype <= static_cast<int>(Dtype::UInt64); ++dtype) {
    const auto fill = find(target, static_cast<Dtype>(dtype)).fill;
    for (const int64_t length : {1, 3, 1000}) {
      if (!fill) continue;
      std::vector<uint64_t> output(kCount);
      const int64_t run = length == 3 ? 5 : kCount;
      SampleJob job{kCount,
                    output.data(),
                    {1, {kCount}, {1}},
                    {nullptr, kKey},
                    run,
                    {1, {kCount / run}, {0}},
                    {1, {kCount / run}, {run + 2}},
                    1,
                    length,
                    {kCount / length, {}}};
      for (size_t k = 0; k < columns.size(); ++k) {
        const auto period = std::ssize(columns[k].values);
        job.sets.parameter[k] = {columns[k].values.data(),
                                 0,
                                 Dtype::Float64,
                                 columns[k].role,
                                 {2, {period, kCount}, {1, 0}}};
      }
      fill(job, nullptr);
      absorb(hash, output);
    }
  }
  return hash;
}

uint64_t shuffle_hash(const ShuffleKernels& kernels) {
  uint64_t hash = 0;
  for (const int64_t length : {int64_t{200}, int64_t{257}, kCount, int64_t{1} << 40}) {
    std::vector<uint64_t> order(kCount), shuffled(kCount);
    kernels.order(
        {{{nullptr, kKey}, 1, 1, length}, 0, 1, std::min(length, kCount), order.data(), true},
        nullptr);
    const int64_t rows = kCount / length;
    if (rows > 0)
      kernels.shuffle(
          {{{nullptr, kKey}, 1, rows, length}, {order.data(), shuffled.data(), rows, 1, 8}},
          nullptr);
    if (kernels.tensorflow_swaps) kernels.tensorflow_swaps(kKey, kCount, shuffled.data(), 8);
    absorb(hash, order);
    absorb(hash, shuffled);
  }
  return hash;
}

void print_hashes(const char* name, Target target, const ShuffleKernels& shuffle) {
  const std::vector<Column> range{{Role::LowerBound, {0, 0.1, 3}}, {Role::UpperBound, {100.7, 7}}};
  const std::vector<Column> normal{{Role::Location, {0, 0.3, -2}}, {Role::Scale, {1, 0.02}}};
  std::vector<Column> bounded = normal;
  bounded.push_back({Role::LowerBound, {-INFINITY, -1, 9, 2, -1e-9, -60, 1e-3}});
  bounded.push_back({Role::UpperBound, {INFINITY, 2, INFINITY, 2.02, 1e-9, -40, 0.5}});
  std::printf("%s", name);
  for (const uint64_t hash :
       {sampler_hash(uniform_kernels, target, range),
        sampler_hash(truncated_normal_kernels, target, normal),
        sampler_hash(parameterized_truncated_normal_kernels, target, bounded),
        sampler_hash(tensorflow_uniform_kernels, target, {}),
        sampler_hash(tensorflow_uniform_int_kernels, target, range),
        sampler_hash(tensorflow_truncated_normal_kernels, target, {}), shuffle_hash(shuffle)}) {
    std::printf(" %016lx", hash);
  }
  std::printf("\n");
}

}  // namespace
}  // namespace torchrand

int main() {
#define TORCHRAND_PRINT(target, unused) \
  torchrand::print_hashes(#target, torchrand::Target::target, torchrand::target::shuffle_kernels());
  TORCHRAND_FOR_EACH_TARGET(TORCHRAND_PRINT, )
}
