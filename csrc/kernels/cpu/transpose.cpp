#include "cpu/transpose.h"

#include <utility>

#include "core/dtypes.h"
#include "core/walk.h"
#include "cpu/threads.h"

namespace torchrand {
namespace {

using namespace scalar;

// A square whose rows are 16 bytes each. Interleaving its two halves often enough transposes it.
template <class Unit, size_t... kLanes>
TORCHRAND_INLINE void transpose_square(const Unit* from, int64_t from_stride, Unit* to,
                                       int64_t to_stride, std::index_sequence<kLanes...>) {
  constexpr int kSide = sizeof...(kLanes);
  typedef Unit Row __attribute__((vector_size(16)));
  Row rows[kSide], mixed[kSide];
  TORCHRAND_UNROLL
  for (int r = 0; r < kSide; ++r) memcpy(rows + r, from + r * from_stride, sizeof(Row));
  TORCHRAND_UNROLL
  for (int pass = 1; pass < kSide; pass *= 2) {
    TORCHRAND_UNROLL
    for (int r = 0; r < kSide / 2; ++r) {
      const Row a = rows[r], b = rows[r + kSide / 2];
      mixed[2 * r] = Row{(kLanes % 2 ? b : a)[kLanes / 2]...};
      mixed[2 * r + 1] = Row{(kLanes % 2 ? b : a)[(kSide + kLanes) / 2]...};
    }
    TORCHRAND_UNROLL
    for (int r = 0; r < kSide; ++r) rows[r] = mixed[r];
  }
  TORCHRAND_UNROLL
  for (int c = 0; c < kSide; ++c) memcpy(to + c * to_stride, rows + c, sizeof(Row));
}

// A block is a cache line each way, and passes through a buffer. So each line is read or written in
// one go, and strides that are powers of two cannot evict it half used.
template <class Unit>
void transpose_blocks(const Unit* from, int64_t from_stride, Unit* to, int64_t to_stride,
                      int64_t rows, int64_t columns) {
  constexpr int kSide = 16 / sizeof(Unit), kBlock = 64 / sizeof(Unit), kAhead = 2 * kBlock;
  const int64_t whole_rows = rows / kBlock * kBlock, whole_columns = columns / kBlock * kBlock;
  for (int64_t c = 0; c < whole_columns; c += kBlock) {
    for (int64_t r = 0; r < whole_rows; r += kBlock) {
      Unit block[kBlock][kBlock];
      for (int i = 0; i < kBlock; ++i) {
        __builtin_prefetch(from + min(r + i + kAhead, rows - 1) * from_stride + c);
        memcpy(block[i], from + (r + i) * from_stride + c, sizeof block[i]);
      }
      for (int j = 0; j < kBlock; j += kSide) {
        for (int i = 0; i < kBlock; i += kSide) {
          transpose_square(&block[i][j], kBlock, to + (c + j) * to_stride + r + i, to_stride,
                           std::make_index_sequence<kSide>());
        }
      }
    }
  }
  for (int64_t r = 0; r < rows; r += kBlock) {
    for (int64_t c = r < whole_rows ? whole_columns : 0; c < columns; ++c) {
      for (int64_t i = r; i < min(r + kBlock, rows); ++i)
        to[c * to_stride + i] = from[i * from_stride + c];
    }
  }
}

}  // namespace

void transpose(const void* from, int64_t from_stride, void* to, int64_t to_stride, int64_t rows,
               int64_t columns, int unit_bytes) {
  with_unit(unit_bytes, [&]<class Unit>(Unit) {
    transpose_blocks(static_cast<const Unit*>(from), from_stride, static_cast<Unit*>(to), to_stride,
                     rows, columns);
  });
}

void copy_transposed(const void* from, const Walk& walk, void* to, int unit_bytes) {
  const int64_t columns = walk.size[0], rows = walk.size[1];
  int64_t planes = 1;
  for (int dim = 2; dim < walk.rank; ++dim) planes *= walk.size[dim];
  // Tiles are small enough for the lines that one strip prefetches to be there for the next.
  const int64_t height = 256 / unit_bytes, width = 256, down = ceil_div(rows, height),
                across = ceil_div(columns, width);
  parallel_for(
      planes * down * across, ceil_div(2 * kGrain, min(rows, height) * min(columns, width)),
      [&](int64_t begin, int64_t end) {
        for (int64_t tile = begin; tile < end; ++tile) {
          const int64_t column = tile % across * width, row = tile / across % down * height;
          const int64_t first = (tile / (across * down) * rows + row) * columns + column;
          transpose(static_cast<const char*>(from) + offset_of(walk, first) * unit_bytes,
                    walk.stride[0], static_cast<char*>(to) + first * unit_bytes, columns,
                    min(width, columns - column), min(height, rows - row), unit_bytes);
        }
      });
}

}  // namespace torchrand
