// The CUDA launch of a map. The build compiles this file for each header in maps/.
#include TORCHRAND_HEADER

#include <algorithm>

#include "core/float_mode.h"
#include "cuda/chunk.h"
#include "cuda/strips.h"

namespace torchrand::TORCHRAND_TARGET::TORCHRAND_KERNEL {
namespace {

// The operand at positions [first, first + kCount), each moved to the nearest one in [begin, end).
template <class Work, int kCount>
TORCHRAND_OUT_OF_LINE Chunk<Work, kCount> gather(const Operand& operand, int64_t first,
                                                 int64_t begin, int64_t end) {
  const Walk& walk = operand.walk;
  const auto read = [&](int64_t position) {
    const int64_t offset = offset_of(operand, clamp(position, begin, end - 1));
    return read_at_offset<Work>(operand, offset, Role::Location).value;
  };
  const bool is_one_line = kCount > 1 && operand.data && first >= begin && first + kCount <= end &&
                           (walk.rank == 1 || first % walk.size[0] + kCount <= walk.size[0]);
  Chunk<Work, kCount> chunk;
  // Reading one element costs divisions and a switch on the dtype, which these two lines share.
  if (is_one_line && walk.stride[0] == 1 && works_in<Work>(operand.dtype)) {
    const int64_t start = offset_of(walk, first);
    with_stored_type<Work>(operand.dtype, [&](auto stored) {
      const auto* const line = static_cast<const decltype(stored)*>(operand.data) + start;
      TORCHRAND_UNROLL
      for (int i = 0; i < kCount; ++i) chunk.value[i] = decode(line[i]);
    });
  } else {
    const bool is_one_value = !operand.data || (is_one_line && walk.stride[0] == 0);
    TORCHRAND_UNROLL
    for (int i = 0; i < kCount; ++i)
      chunk.value[i] = i > 0 && is_one_value ? chunk.value[0] : read(first + i);
  }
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
  static constexpr int kResidentBlocks = kIsRandom && sizeof(Work) == 4 ? 3 : 1;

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
    top.for_each_but(apply_to_dense(top, begin), [&](const Reader& reader) {
      Chunk<Work, kCount> in[M::kInputs] = {};
      for (int k = 0; k < input_count; ++k) {
        in[k] = gather<Work, kCount>(input[k], begin + reader.column, begin, begin + length);
      }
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

  template <class In>
  TORCHRAND_INLINE void apply(const Reader& reader, const Chunk<In, kCount> (&in)[M::kInputs],
                              Work (&out)[M::kOutputs][kCount]) const {
    reader.for_each_element([&](int i, auto words) {
      Work given[M::kInputs], made[M::kOutputs];
      TORCHRAND_UNROLL
      for (int k = 0; k < M::kInputs; ++k) given[k] = decode(in[k].value[i]);
      M::apply(plan, given, made, words);
      TORCHRAND_UNROLL
      for (int k = 0; k < M::kOutputs; ++k) out[k][i] = made[k];
    });
  }

  // The main loop of a map from one tensor to another like it: whole, aligned chunks. Returns the
  // lines that it has done.
  TORCHRAND_INLINE Lines apply_to_dense(const Reader& top, int64_t begin) const {
    Lines lines;
    if constexpr (M::kInputs + M::kOutputs == 2) {
      if (!input->data || input->dtype != dtype || !is_contiguous(input->walk)) return lines;
      with_stored_type<Work>(dtype, [&](auto stored) {
        using Stored = decltype(stored);
        using Dense = Chunk<Stored, kCount>;
        const Stored* const source = static_cast<const Stored*>(input->data) + begin;
        Stored* const panel = static_cast<Stored*>(*output) + begin;
        if (Dense::fits_at(source + top.column) && Dense::fits_at(panel + top.column))
          lines = top.plain_lines();
        const auto apply_to_chunk = [&](const Reader& reader, const Stored* from, Stored* to) {
          Dense in[1];
          Work out[1][kCount];
          in->load(from);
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
    const int64_t length = job.streams.run_length;
    const Strips strips(
        {job.count, length, M::kPerBlock, starts_at_blocks(job.streams, length, M::kPerBlock)});
    Apply<M> body{
        strips, M::plan(job.setting), job.input_count, job.output_count, {}, {}, job.dtype, {}};
    std::copy_n(job.input, job.input_count, body.input);
    std::copy_n(job.output, job.output_count, body.output);
    if constexpr (M::kLevels > 0) body.streams = job.streams;
    launch(body, strips.threads, queue);
  });
}

}  // namespace torchrand::TORCHRAND_TARGET::TORCHRAND_KERNEL
