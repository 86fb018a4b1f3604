// The CUDA kernels that permute.
#include "core/permutation.h"
#include "cuda/grid.h"

namespace torchrand::TORCHRAND_TARGET {
namespace {

struct alignas(16) Aligned16 : Bytes16 {};

// Where an item of the output stands: in which permutation, and at which entry of it.
struct Entry {
  int64_t permutation, position;
};

// A Target has `width` items for each permutation. entry(item) places an item, in memory order, and
// write(entry, source) finishes it once the permutation's value there is known.
template <class Index>
struct WriteIndices {
  Index* output;
  int64_t width, start, stride;

  TORCHRAND_INLINE int64_t index_of(int64_t position) const { return start + position * stride; }
  TORCHRAND_INLINE Entry entry(int64_t item) const {
    return item < width ? Entry{0, item} : Entry{item / width, item % width};
  }
  TORCHRAND_INLINE void write(Entry at, int64_t source) const {
    output[at.permutation * width + at.position] = static_cast<Index>(source);
  }
};

template <class Unit>
struct MoveUnits {
  const Unit* input;
  Unit* output;
  int64_t width, inner;

  TORCHRAND_INLINE int64_t index_of(int64_t position) const { return position; }
  TORCHRAND_INLINE Entry entry(int64_t item) const {
    if (inner == 1) return item < width ? Entry{0, item} : Entry{item / width, item % width};
    const int64_t row = item / inner;
    return {row / width * inner + item % inner, row % width};
  }
  TORCHRAND_INLINE void write(Entry at, int64_t source) const {
    const int64_t start = slice_start(at.permutation, width, inner);
    output[start + at.position * inner] = input[start + source * inner];
  }
};

// A few threads each swap one short permutation into shared memory; then all of them write.
template <class Target>
struct ShortPermutations {
  struct Shared {
    uint8_t order[8320];
  };

  Permutations all;
  Target target;
  int pitch, per_block;

  // An odd number of words between permutations puts each in a bank of its own.
  ShortPermutations(const Permutations& permutations, Target to)
      : all(permutations),
        target(to),
        pitch(4 * (ceil_div(all.length, 4) | 1)),
        per_block(min(kThreads, int{sizeof(Shared)} / pitch)) {}

  int64_t blocks() const { return ceil_div(all.key_count * all.per_key, per_block); }

  TORCHRAND_INLINE int count_in(int64_t block) const {
    return min(int64_t{per_block}, all.key_count * all.per_key - block * per_block);
  }

  TORCHRAND_INLINE void prepare(int64_t block, int thread, Shared& shared) const {
    if (thread >= count_in(block)) return;
    const int64_t permutation = block * per_block + thread;
    const Key key = key_at(all.keys, permutation / all.per_key);
    const int64_t first_word = permutation % all.per_key * swap_word_count(all.length);
    place_by_swaps(
        shared.order + thread * pitch, 1, all.length,
        [&](int64_t k) { return read_word<PermutationWords>(key, 0, first_word + k); },
        [](int64_t i) { return static_cast<uint8_t>(i); });
  }

  TORCHRAND_INLINE void run(int64_t block, int thread, const Shared& shared) const {
    const int width = target.width, items = count_in(block) * width;
    for (int item = thread; item < items; item += kThreads) {
      const int local = item / width, position = item % width;
      target.write({block * per_block + local, position},
                   shared.order[local * pitch + target.index_of(position)]);
    }
  }
};

template <class Target>
struct LongPermutations {
  Permutations all;
  Target target;
  Feistel first_cipher;  // already keyed for permutation 0, if its key is known on the host
  Deal items;

  TORCHRAND_INLINE void run(int64_t block, int thread) const {
    Feistel cipher = first_cipher;
    int64_t keyed_for = all.keys.table ? -1 : 0;
    items.for_each(block, thread, [&](int64_t item) {
      const Entry at = target.entry(item);
      if (at.permutation != keyed_for) {
        keyed_for = at.permutation;
        cipher.set_key(key_at(all.keys, keyed_for / all.per_key), keyed_for % all.per_key);
      }
      target.write(at, cipher.walk(target.index_of(at.position), all.length));
    });
  }
};

template <class Target>
void permute(const Permutations& all, Target target, Stream stream) {
  if (all.length <= kLongestSwapped) {
    const ShortPermutations<Target> body(all, target);
    return launch(body, body.blocks(), stream);
  }
  Feistel cipher(all.length);
  cipher.set_key(all.keys.value, 0);
  const Deal items(all.key_count * all.per_key * target.width, 8);
  launch(LongPermutations<Target>{all, target, cipher, items}, items.blocks(), stream);
}

template <class Unit, class Index>
struct Gather {
  GatherJob job;
  Deal units;

  TORCHRAND_INLINE void run(int64_t block, int thread) const {
    const auto input = static_cast<const Unit*>(job.data.input);
    const auto output = static_cast<Unit*>(job.data.output);
    const int64_t inner = job.data.inner;
    int64_t row_end = 0, shift = 0;
    units.for_each(block, thread, [&](int64_t unit) {
      if (unit >= row_end) {
        const int64_t row = unit / inner, plane = row / job.length;
        const int64_t position = row - plane * job.length;
        const int64_t table_row = job.key_count > 1 ? plane / job.data.outer : 0;
        const Index source =
            static_cast<const Index*>(job.orders)[table_row * job.length + position];
        shift = (source - position) * inner;
        row_end = (row + 1) * inner;
      }
      output[unit] = input[unit + shift];
    });
  }
};

void order(const OrderJob& job, Stream stream) {
  with_index(job.wide, [&](auto index) {
    using Index = decltype(index);
    permute(job.permutations,
            WriteIndices<Index>{static_cast<Index*>(job.output), job.count, job.start, job.stride},
            stream);
  });
}

void shuffle(const ShuffleJob& job, Stream stream) {
  with_unit<Aligned16>(job.data.unit_bytes, [&](auto unit) {
    using Unit = decltype(unit);
    permute(job.permutations,
            MoveUnits<Unit>{static_cast<const Unit*>(job.data.input),
                            static_cast<Unit*>(job.data.output), job.permutations.length,
                            job.data.inner},
            stream);
  });
}

void gather(const GatherJob& job, Stream stream) {
  const Deal units(job.key_count * job.data.outer * job.length * job.data.inner, 8);
  with_unit<Aligned16>(job.data.unit_bytes, [&](auto unit) {
    with_index(job.wide, [&](auto index) {
      launch(Gather<decltype(unit), decltype(index)>{job, units}, units.blocks(), stream);
    });
  });
}

}  // namespace

ShuffleKernels shuffle_kernels() { return {order, shuffle, gather, nullptr}; }

}  // namespace torchrand::TORCHRAND_TARGET
