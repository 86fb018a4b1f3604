// The CPU loop of a map. The build compiles this file for each header in maps/ and each CPU target.
#include TORCHRAND_HEADER

#include "core/float_mode.h"
#include "cpu/threads.h"
#include "cpu/words.h"

namespace torchrand::TORCHRAND_TARGET::TORCHRAND_KERNEL {
namespace {

bool is_constant(const Operand& operand, int64_t first, int64_t count) {
  const Walk& walk = operand.walk;
  return !operand.data || (walk.stride[0] == 0 && first % walk.size[0] + count <= walk.size[0]);
}

template <class M>
void map_range(const MapJob& job, int64_t begin, int64_t end) {
  using Work = typename M::Work;
  using V = Lanes<Work, M::kRegisters>;
  // With many operands, shorter tiles stay in the first-level cache.
  constexpr int64_t kLength = M::kInputs + M::kOutputs > 4 ? kTile / 6 : kTile;
  const KeepSubnormals keep_subnormals;
  const auto plan = M::plan(job.setting);
  const bool is_direct = is_stored_as<Work>(job.dtype);
  const Scratch<Work[M::kInputs + M::kOutputs][kLength + kValueSlack]> buffers;
  for (int64_t first = begin, count; first < end; first += count) {
    count = min(kLength, tile_length(job.streams, first, end));
    const bool is_whole = count % kLanes<V> == 0;
    const Work* inputs[M::kInputs] = {};
    int64_t moves[M::kInputs] = {};  // all ones, or 0 for an input that is constant over the tile
    for (int k = 0; k < M::kInputs; ++k) {
      Work* const buffer = (*buffers)[k];
      if (k >= job.input_count) {
        inputs[k] = inputs[0];
      } else if (const Operand& input = job.input[k]; is_constant(input, first, count)) {
        store(buffer, V(read_operand<Work>(input, first, input.role).value));
        inputs[k] = buffer;
      } else {
        inputs[k] = read_values(input, first, count, is_whole, buffer), moves[k] = -1;
        if (!is_whole) store(buffer + count, V(buffer[count - 1]));
      }
    }
    Work* outputs[M::kOutputs] = {};
    for (int k = 0; k < job.output_count; ++k) {
      outputs[k] = is_direct && is_whole ? static_cast<Work*>(job.output[k]) + first
                                         : (*buffers)[M::kInputs + k];
    }

    TileWords<M> words(job.streams, first, count);
    for (int64_t i = 0; i < count; i += kLanes<V>) {
      V in[M::kInputs], out[M::kOutputs];
      TORCHRAND_UNROLL
      for (int k = 0; k < M::kInputs; ++k) in[k] = load<V>(inputs[k] + (i & moves[k]));
      M::apply(plan, in, out,
               [&](auto level) TORCHRAND_LAMBDA { return load_words<V>(words[level] + i); });
      for (int k = 0; k < M::kOutputs && (k == 0 || k < job.output_count); ++k)
        store(outputs[k] + i, out[k]);
    }

    for (int k = 0; k < job.output_count && !(is_direct && is_whole); ++k) {
      write_values(outputs[k], count, job.dtype,
                   static_cast<char*>(job.output[k]) + first * size_of(job.dtype));
    }
  }
}

}  // namespace

void run(const MapJob& job, Queue) {
  with_map<Map>(job.dtype, [&]<class M>(M) {
    parallel_for(job.count, kGrain,
                 [&](int64_t begin, int64_t end) { map_range<M>(job, begin, end); });
  });
}

}  // namespace torchrand::TORCHRAND_TARGET::TORCHRAND_KERNEL
