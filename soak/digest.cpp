// Prints a hash of each kernel's output on each target, with no torch, so that it can be built by
// other compilers and for other processors.
#include <cmath>
#include <cstdio>
#include <vector>

#include "core/kernels.h"

namespace torchrand {

void run_in_parallel(int64_t count, int64_t, RangeTask task, void* context) {
  task(0, count, context);
}

#define TORCHRAND_DECLARE(name) \
  namespace name {              \
  extern const Target target;   \
  }
TORCHRAND_FOR_EACH_TARGET(TORCHRAND_DECLARE)

namespace {

constexpr int64_t kCount = 60'000;
constexpr Key kKey{0x0123456789abcdef, 7, 0xffffff00};

using Words = std::vector<uint64_t>;

struct Column {
  Role role;
  std::vector<double> values;  // the elements go round these

  Operand operand() const {
    return {values.data(), 0, Dtype::Float64, role, {2, {std::ssize(values), kCount}, {1, 0}}};
  }
};

Streams runs_of(int64_t run) {
  return {{nullptr, kKey}, run, {1, {kCount / run}, {0}}, {1, {kCount / run}, {run + 2}}, 1};
}

void absorb(uint64_t& hash, const Words& words) {
  for (const uint64_t word : words) hash = (hash ^ word ^ hash >> 29) * 0x100000001b3;
}

uint64_t sampler_hash(SamplerKernels (*find)(Dtype), const std::vector<Column>& columns) {
  uint64_t hash = 0;
  for (int number = 0; number <= static_cast<int>(Dtype::Bool); ++number) {
    const auto dtype = static_cast<Dtype>(number);
    for (const int64_t length : {1, 3, 1000}) {
      if (!find(dtype).fill) continue;
      Words output(kCount);
      SampleJob job{kCount,
                    output.data(),
                    {1, {kCount}, {1}},
                    runs_of(length == 3 ? 5 : kCount),
                    length,
                    {kCount / length, {}, dtype}};
      for (size_t k = 0; k < columns.size(); ++k) {
        job.sets.parameter[k] = columns[k].operand();
        job.sets.parameter[k].walk.size[1] = job.sets.count / std::ssize(columns[k].values);
      }
      find(dtype).fill(job, nullptr);
      absorb(hash, output);
    }
  }
  return hash;
}

uint64_t map_hash(MapKernel map, double setting, const std::vector<Column>& columns,
                  int outputs = 1) {
  uint64_t hash = 0;
  for (const Dtype dtype : {Dtype::Float16, Dtype::BFloat16, Dtype::Float32, Dtype::Float64}) {
    Words output(outputs * kCount);
    MapJob job{kCount,         static_cast<int>(columns.size()), outputs, {}, {}, dtype, setting,
               runs_of(kCount)};
    for (size_t k = 0; k < columns.size(); ++k) job.input[k] = columns[k].operand();
    for (int k = 0; k < outputs; ++k) job.output[k] = output.data() + k * kCount;
    map(job, nullptr);
    absorb(hash, output);
  }
  return hash;
}

uint64_t shuffle_hash(const ShuffleKernels& kernels) {
  uint64_t hash = 0;
  for (const int64_t length : {int64_t{200}, int64_t{257}, kCount, int64_t{1} << 40}) {
    Words order(kCount), shuffled(kCount);
    kernels.order({{1, length, runs_of(1)}, 0, 1, std::min(length, kCount), order.data(), true},
                  nullptr);
    if (const int64_t rows = kCount / length) {
      kernels.shuffle({{rows, length, runs_of(rows)}, {order.data(), shuffled.data(), 1, rows, 8}},
                      nullptr);
    }
    kernels.tensorflow_swaps(kKey, kCount, shuffled.data(), 8);
    absorb(hash, order), absorb(hash, shuffled);
  }
  return hash;
}

uint64_t choice_hash(const ChoiceKernels& kernels) {
  uint64_t hash = 0;
  std::vector<float> values(kCount);
  for (int64_t i = 0; i < kCount; ++i) values[i] = static_cast<float>(i * 7919 % 1009 + 1) / 128;
  for (const int64_t length : {10, 300, 20'000}) {
    for (const bool are_logits : {false, true}) {
      const int64_t rows = kCount / length, samples = 5;
      std::vector<Survey> surveys(rows);
      Words chosen(rows * samples);
      const Weights weights{values.data(),         Dtype::Float32, are_logits, rows, length, 1,
                            {1, {rows}, {length}}, surveys.data()};
      const ChoiceJob job{weights,         samples,
                          runs_of(kCount), reinterpret_cast<int64_t*>(chosen.data()),
                          nullptr,         false};
      kernels.survey(weights);
      kernels.with_replacement(job, nullptr);
      absorb(hash, chosen);
      if (!are_logits) kernels.race(job, nullptr);
      absorb(hash, chosen);
    }
  }
  return hash;
}

void print_hashes(const Target& target) {
  const std::vector<Column> range{{Role::LowerBound, {0, 0.1, 3}}, {Role::UpperBound, {100.7, 7}}};
  const std::vector<Column> normal{{Role::Location, {0, 0.3, -2}}, {Role::Scale, {1, 0.02}}};
  const std::vector<Column> chances{{Role::Location, {0.3, 1e-4, 1}}};
  std::vector<Column> bounded = normal;
  bounded.push_back({Role::LowerBound, {-INFINITY, -1, 9, 2, -1e-9, -60, 1e-3, 0, 5, -3}});
  bounded.push_back({Role::UpperBound, {INFINITY, 2, INFINITY, 2.02, 1e-9, -40, 0.5, 1, 6, 0}});
  const Words hashes{
      sampler_hash(target.uniform, range),
      sampler_hash(target.normal, normal),
      sampler_hash(target.truncated_normal, normal),
      sampler_hash(target.parameterized_truncated_normal, bounded),
      sampler_hash(target.exponential, chances),
      sampler_hash(target.bernoulli, chances),
      sampler_hash(target.tensorflow_uniform, {}),
      sampler_hash(target.tensorflow_uniform_int, range),
      sampler_hash(target.tensorflow_truncated_normal, {}),
      map_hash(target.dropout, 0.3, {normal[0]}),
      shuffle_hash(target.shuffle()),
      choice_hash(target.choice()),
  };
  std::printf("%s", target.name);
  for (const uint64_t hash : hashes) std::printf(" %016lx", hash);
  std::printf("\n");
}

}  // namespace
}  // namespace torchrand

int main() {
#define TORCHRAND_PRINT(name) torchrand::print_hashes(torchrand::name::target);
  TORCHRAND_FOR_EACH_TARGET(TORCHRAND_PRINT)
}
