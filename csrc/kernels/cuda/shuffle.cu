// The CUDA kernels that permute.
#include "cuda/rows.h"
#include "rows/permutation.h"

namespace torchrand::TORCHRAND_TARGET {
namespace {

struct alignas(16) Aligned16 : Bytes16 {};

// A Writer has `width` positions in each row. For one row, it gives a function that takes a
// position and the permutation's entry at entry_of(position).
struct WriteIndices {
  void* output;
  bool wide;
  int64_t width, start, stride;

  TORCHRAND_INLINE int64_t entry_of(int64_t position) const { return start + position * stride; }
  TORCHRAND_INLINE auto for_row(int64_t row) const {
    return [this, first = row * width](int64_t position, int64_t source) {
      if (wide) {
        static_cast<int64_t*>(output)[first + position] = source;
      } else {
        static_cast<int32_t*>(output)[first + position] = source;
      }
    };
  }
};

template <class Unit>
struct MoveUnits {
  const Unit* input;
  Unit* output;
  int64_t width, inner;

  TORCHRAND_INLINE int64_t entry_of(int64_t position) const { return position; }
  TORCHRAND_INLINE auto for_row(int64_t row) const {
    return [this, start = slice_start(row, width, inner)](int64_t position, int64_t source) {
      output[start + position * inner] = input[start + source * inner];
    };
  }
};

// A team chooses the places together, one member makes the swaps in shared memory, and all write.
template <class Writer>
struct ShortPermutations {
  static constexpr int kPhases = 3, kItemsPerMember = 8;
  struct Shared {
    uint8_t place[kThreads * kItemsPerMember], order[kThreads * kItemsPerMember];
  };

  Permutations all;
  Writer writer;

  TORCHRAND_INLINE void run(int phase, const Member& member, Shared& shared) const {
    if (!member.has_work()) return;
    const int first = member.team * member.team_size * kItemsPerMember, length = all.length;
    uint8_t *const place = shared.place + first, *const order = shared.order + first;
    if (phase == 0) {
      const Place row = place_of(all.streams, member.row);
      const int word_count = swap_word_count(length);
      for (int k = member.rank; k < word_count; k += member.team_size) {
        const uint64_t word = read_word<PermutationWords>(row.key, 0, row.index * word_count + k);
        choose_places(word, k, length, [&](int64_t i, int64_t chosen) { place[i] = chosen; });
      }
    } else if (phase == 1 && member.rank == 0) {
      order[0] = 0;
      for (int i = 1; i < length; ++i) swap_in(order, 1, i, place[i], static_cast<uint8_t>(i));
    } else if (phase == 2) {
      const auto write = writer.for_row(member.row);
      member.for_each_position([&](int64_t at) { write(at, order[writer.entry_of(at)]); });
    }
  }
};

template <class Writer>
struct LongPermutations {
  Permutations all;
  Writer writer;
  Feistel first_cipher;  // keyed by the host, if that knows the only key
  bool is_keyed;

  TORCHRAND_INLINE void run(const Member& member) const {
    Feistel cipher = first_cipher;
    if (!is_keyed) {
      const Place row = place_of(all.streams, member.row);
      cipher.set_key(row.key, row.index);
    }
    const auto write = writer.for_row(member.row);
    member.for_each_position(
        [&](int64_t at) { write(at, cipher.walk(writer.entry_of(at), all.length)); });
  }
};

template <class Writer>
void permute(const Permutations& all, Writer writer, bool rows_are_adjacent, Queue queue) {
  if (all.length <= kLongestSwapped) {
    using Pass = ShortPermutations<Writer>;
    const Teams teams(all.rows, writer.width, writer.width,
                      ceil_div(all.length, Pass::kItemsPerMember));
    return launch_rows(Pass{all, writer}, teams, queue);
  }
  Feistel cipher(all.length);
  cipher.set_key(all.streams.keys.value, all.streams.first_index);
  const bool is_keyed = all.rows == 1 && !all.streams.keys.table && !all.streams.keys.job;
  launch_rows(LongPermutations<Writer>{all, writer, cipher, is_keyed},
              Teams::covering(all.rows, writer.width, 16, rows_are_adjacent ? 1 : kThreads), queue);
}

// Here a row is the `inner` units that move together.
template <class Unit>
struct Gather {
  GatherJob job;
  Divisor length, per_order;

  TORCHRAND_INLINE void run(const Member& member) const {
    int64_t order = member.row;
    const int64_t position = length.take_digit(order);
    per_order.take_digit(order);
    const int64_t entry = order * length.value + position;
    const int64_t source = job.wide ? static_cast<const int64_t*>(job.orders)[entry]
                                    : static_cast<const int32_t*>(job.orders)[entry];
    const int64_t inner = job.data.inner;
    const Unit* input =
        static_cast<const Unit*>(job.data.input) + (member.row + source - position) * inner;
    Unit* output = static_cast<Unit*>(job.data.output) + member.row * inner;
    member.for_each_position([&](int64_t at) { output[at] = input[at]; });
  }
};

void order(const OrderJob& job, Queue queue) {
  permute(job.permutations, WriteIndices{job.output, job.wide, job.count, job.start, job.stride},
          false, queue);
}

void shuffle(const ShuffleJob& job, Queue queue) {
  with_unit<Aligned16>(job.data.unit_bytes, [&](auto unit) {
    using Unit = decltype(unit);
    const MoveUnits<Unit> writer{static_cast<const Unit*>(job.data.input),
                                 static_cast<Unit*>(job.data.output), job.permutations.length,
                                 job.data.inner};
    permute(job.permutations, writer, job.data.inner > 1, queue);
  });
}

void gather(const GatherJob& job, Queue queue) {
  const Rearrangement& data = job.data;
  // Short rows get a thread for each unit, which keeps a warp's accesses together.
  const Teams teams =
      Teams::covering(data.outer * job.length, data.inner, data.inner > kWarp ? 4 : 1);
  with_unit<Aligned16>(data.unit_bytes, [&](auto unit) {
    launch_rows(Gather<decltype(unit)>{job, job.length, data.outer / job.order_count}, teams,
                queue);
  });
}

}  // namespace

ShuffleKernels shuffle_kernels() { return {order, shuffle, gather, nullptr}; }

}  // namespace torchrand::TORCHRAND_TARGET
