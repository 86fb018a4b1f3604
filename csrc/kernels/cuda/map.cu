// The CUDA launch of a map. The build compiles this file for each header in maps/.
#include TORCHRAND_HEADER

#include <algorithm>

#include "core/float_mode.h"
#include "cuda/strips.h"

namespace torchrand::TORCHRAND_TARGET::TORCHRAND_KERNEL {
namespace {

// The operand at positions [first, first + kCount), each moved to the nearest one in [begin, end).
template <class Work, int kCount>
TORCHRAND_OUT_OF_LINE Chunk<Work, kCount> gather(const Operand& operand, int64_t first,
                                                 int64_t begin, int64_t end) {
  const Walk& walk = operand.walk;
  const bool is_one_line = kCount > 1 && operand.data && first >= begin && first + kCount <= end &&
                           (walk.rank == 1 || first % walk.size[0] + kCount <= walk.size[0]);
  const int64_t start = is_one_line ? offset_of(walk, first) : 0;
  Chunk<Work, kCount> chunk;
  TORCHRAND_UNROLL
  for (int i = 0; i < kCount; ++i) {
    const int64_t offset = is_one_line ? start + i * walk.stride[0]
                                       : offset_of(operand, clamp(first + i, begin, end - 1));
    chunk.value[i] = read_at_offset<Work>(operand, offset, Role::Location).value;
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
  static constexpr int kCount = M::kPerBlock;
  static constexpr bool kIsRandom = M::kLevels > 0;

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
    StripReader<M> reader(place, strips, strip);
    const int64_t begin = strip.panel_start, length = strips.panel_length;
    for (int line = apply_to_dense(reader, begin); line < strips.depth && reader.column < length;
         ++line) {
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
      reader.next_line();
    }
  }

  template <class In>
  TORCHRAND_INLINE void apply(const StripReader<M>& reader,
                              const Chunk<In, kCount> (&in)[M::kInputs],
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

  // The main loop of a map from one tensor to another like it: whole, aligned chunks. Returns how
  // many it has done.
  TORCHRAND_INLINE int apply_to_dense(StripReader<M>& reader, int64_t begin) const {
    int lines = 0;
    if constexpr (M::kInputs + M::kOutputs == 2) {
      if (!input->data || input->dtype != dtype || !is_contiguous(input->walk)) return 0;
      with_stored_type<Work>(dtype, [&](auto stored) {
        using Stored = decltype(stored);
        const Stored* from = static_cast<const Stored*>(input->data) + begin + reader.column;
        Stored* to = static_cast<Stored*>(*output) + begin + reader.column;
        Chunk<Stored, kCount> in[1];
        if (in->fits_at(from) && in->fits_at(to))
          lines = reader.whole_chunks(strips.panel_length, strips.depth);
        TORCHRAND_KEEP_LOOP
        for (int line = 0; line < lines; ++line) {
          Work out[1][kCount];
          in->load(from);
          apply(reader, in, out);
          encode_chunk<Stored, Rounding::Nearest>(*out).store(to);
          reader.next_line(), from += reader.across * kCount, to += reader.across * kCount;
        }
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
