// The CUDA launch of a map. The build compiles this file for each header in maps/.
#include TORCHRAND_HEADER

#include <algorithm>
#include <span>

#include "core/float_mode.h"
#include "cuda/chunk.h"
#include "cuda/strips.h"

namespace torchrand::TORCHRAND_TARGET::TORCHRAND_KERNEL {
namespace {

// The operand at columns [first, first + kCount) of the panel that starts at that offset. A column
// outside the panel is moved to its edge.
template <class Work, int kCount>
TORCHRAND_OUT_OF_LINE Chunk<Work, kCount> gather(const Operand& operand, int64_t offset,
                                                 int64_t first, int64_t length) {
  Chunk<Work, kCount> chunk;
  const int64_t stride = operand.data ? operand.walk.stride[0] : 0;
  const int skipped = max(-first, 0), last = min(length - first, kCount) - 1;
  with_type(operand.dtype, [&]<class Stored>(Stored) {
    TORCHRAND_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const int64_t at = offset + (first + clamp(i, skipped, last)) * stride;
      chunk.value[i] = static_cast<Work>(decode(stored_value<Stored>(operand, at)));
    }
  });
  return chunk;
}

// A double goes to 16 bits by way of float, as in torch.
template <class Work, class Visit>
TORCHRAND_INLINE void with_output_type(Dtype dtype, Visit visit) {
  if (sizeof(Work) == 8 && dtype == Dtype::Float64) return visit(Work{});
  with_stored_type<float>(dtype, visit);
}

template <class M>
struct Apply {
  using Work = typename M::Work;
  using Reader = StripReader<M>;
  static constexpr int kCount = M::kPerBlock;
  static constexpr bool kIsRandom = M::kLevels > 0;
  // A main loop waits for its loads, so it needs many threads.
  static constexpr int kResidentBlocks = M::kOutputs == 1 && sizeof(Work) == 4 ? 3 : 1;

  Strips strips;
  decltype(M::plan(0)) plan;
  int input_count, output_count;
  Operand input[M::kInputs];
  void* output[M::kOutputs];
  Dtype dtype;
  std::conditional_t<kIsRandom, Streams, bool> streams;

  TORCHRAND_INLINE void run(int64_t block, int thread) const {
    if (block * kThreads + thread >= strips.threads) return;
    const Strip strip = strips[block * kThreads + thread];
    Place place{};
    if constexpr (kIsRandom) place = place_of(streams, strip.panel_start);
    const Reader top(place, strips, strip);
    const int64_t begin = strip.panel_start, length = strips.panel_length;
    int64_t offset[M::kInputs];
    for (int k = 0; k < input_count; ++k) offset[k] = offset_of(input[k], begin);
    top.for_each_but(apply_to_dense(top, begin, offset), [&](const Reader& reader) {
      Chunk<Work, kCount> in[M::kInputs] = {};
      for (int k = 0; k < input_count; ++k)
        in[k] = gather<Work, kCount>(input[k], offset[k], reader.column, length);
      Work out[M::kOutputs][kCount];
      apply(reader, in, out);
      for (int k = 0; k < output_count; ++k) {
        with_output_type<Work>(dtype, [&](auto stored) {
          using Out = decltype(stored);
          encode_chunk<Out, Rounding::Nearest>(out[k]).store_inside(
              static_cast<Out*>(output[k]) + begin, length, reader.column, 1);
        });
      }
    });
  }

  TORCHRAND_INLINE void apply(const Reader& reader, const Chunk<Work, kCount> (&in)[M::kInputs],
                              Work (&out)[M::kOutputs][kCount]) const {
    reader.for_each_element([&](int i, auto words) {
      Work given[M::kInputs], made[M::kOutputs];
      TORCHRAND_UNROLL
      for (int k = 0; k < M::kInputs; ++k) given[k] = in[k].value[i];
      M::apply(plan, given, made, words);
      TORCHRAND_UNROLL
      for (int k = 0; k < M::kOutputs; ++k) out[k][i] = made[k];
    });
  }

  // The main loop of a map with one output, whose first input is like it: whole, aligned chunks.
  // Returns the lines that it has done.
  TORCHRAND_INLINE Lines apply_to_dense(const Reader& top, int64_t begin,
                                        const int64_t* offset) const {
    Lines lines;
    if constexpr (M::kOutputs == 1) {
      if (!input->data || input->dtype != dtype || input->walk.stride[0] != 1) return lines;
      Chunk<Work, kCount> in[M::kInputs];
      const auto read_others = [&](int64_t column, bool those_that_vary) {
        TORCHRAND_UNROLL
        for (int k = 1; k < M::kInputs; ++k) {
          if (those_that_vary == (input[k].data && input[k].walk.stride[0]))
            in[k] = gather<Work, kCount>(input[k], offset[k], column, strips.panel_length);
        }
      };
      read_others(0, false);
      with_stored_type<Work>(dtype, [&]<class Stored>(Stored) {
        using Dense = Chunk<Stored, kCount>;
        const Stored* const source = static_cast<const Stored*>(input->data) + *offset;
        Stored* const panel = static_cast<Stored*>(*output) + begin;
        if (Dense::fits_at(source + top.column) && Dense::fits_at(panel + top.column))
          lines = top.plain_lines();
        if (lines.begin >= lines.end) return;
        // A random map loads the next chunk early, so that it arrives while Philox runs.
        const int64_t step = strips.across.value * kCount;
        const Stored* const last = source + top.column + (lines.end - 1) * step;
        Dense next;
        if (kIsRandom) next.load(source + top.column + lines.begin * step);
        const auto apply_to_chunk = [&](const Reader& reader, const Stored* from, Stored* to) {
          if (!kIsRandom) next.load(from);
          const Dense first = next;
          if (kIsRandom && from != last) next.load(from + step);
          read_others(to - panel, true);
          TORCHRAND_UNROLL
          for (int i = 0; i < kCount; ++i) in->value[i] = decode(first.value[i]);
          Work out[1][kCount];
          apply(reader, in, out);
          encode_chunk<Stored, Rounding::Nearest>(*out).store(to);
        };
        top.for_each_of(lines, apply_to_chunk, source, panel);
      });
    }
    return lines;
  }
};

}  // namespace

void run(const MapJob& job, Queue queue) {
  with_map<Map>(job.dtype, [&](auto map) {
    using M = decltype(map);
    const KeepSubnormals keep_subnormals;
    int64_t length = job.streams.run_length;
    for (const Operand& input : std::span(job.input, job.input_count))
      if (input.data) length = min(length, input.walk.size[0]);
    // Shallower and wider than a sampler's strips, which suits reading from memory.
    const Strips strips({job.count, length, M::kPerBlock,
                         starts_at_blocks(job.streams, length, M::kPerBlock), 16, 4});
    Apply<M> body{
        strips, M::plan(job.setting), job.input_count, job.output_count, {}, {}, job.dtype, {}};
    std::copy_n(job.input, job.input_count, body.input);
    std::copy_n(job.output, job.output_count, body.output);
    if constexpr (M::kLevels > 0) body.streams = job.streams;
    launch(body, strips.threads, queue);
  });
}

}  // namespace torchrand::TORCHRAND_TARGET::TORCHRAND_KERNEL
