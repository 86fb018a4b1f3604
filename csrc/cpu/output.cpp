// Values are made in row-major order. This file carries them to an output in any other order.
#include "cpu/output.h"

#include "core/permutation.h"
#include "core/walk.h"
#include "cpu/threads.h"

namespace torchrand {
namespace {

using namespace scalar;

constexpr int64_t kStagingBytes = 64 << 10;

// For outputs whose neighbours in row-major order are near each other in memory.
template <class Unit>
void fill_and_scatter(const SampleJob& job, FillRange fill) {
  parallel_for(job.count, kGrain, [&](int64_t begin, int64_t end) {
    constexpr int64_t kCapacity = 4096;
    alignas(64) Unit staged[kCapacity];
    Unit* const output = static_cast<Unit*>(job.output);
    for (int64_t first = begin; first < end; first += kCapacity) {
      const int64_t count = min(kCapacity, end - first);
      fill(job, first, first + count, staged);
      for_each_offset(job.output_walk, first, count,
                      [&](int64_t i, int64_t offset) { output[offset] = staged[i]; });
    }
  });
}

// Sees the output as [planes, rows, columns], where the rows are nearest in memory, and makes
// enough rows at a time to write whole cache lines.
template <class Unit>
void fill_and_transpose(const SampleJob& job, FillRange fill, int row_dim, int64_t columns) {
  const int64_t rows = job.output_walk.size[row_dim], row_stride = job.output_walk.stride[row_dim];
  const int64_t tile_rows = min(rows, int64_t{max(16, int{64 / sizeof(Unit)})});
  // A pitch just off a power of two spreads the rows over the cache's sets.
  const int64_t tile_columns =
      min(columns, (kStagingBytes / tile_rows - 128) / int{sizeof(Unit)} & -32);
  const int64_t across = ceil_div(columns, tile_columns), down = ceil_div(rows, tile_rows);
  const int64_t tiles = job.count / (rows * columns) * across * down;
  parallel_for(tiles, ceil_div(kGrain, tile_rows * tile_columns), [&](int64_t begin, int64_t end) {
    alignas(64) Unit staged[kStagingBytes / sizeof(Unit)];
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t row = tile % down * tile_rows, column = tile / down % across * tile_columns;
      const int64_t first = (tile / (down * across) * rows + row) * columns + column;
      const int64_t height = min(tile_rows, rows - row),
                    width = min(tile_columns, columns - column);
      if (width == columns) {
        fill(job, first, first + height * width, staged);
      } else {
        for (int64_t r = 0; r < height; ++r) {
          fill(job, first + r * columns, first + r * columns + width, staged + r * width);
        }
      }
      Unit* const output = static_cast<Unit*>(job.output);
      for_each_offset(job.output_walk, first, width, [&](int64_t c, int64_t offset) {
        for (int64_t r = 0; r < height; ++r)
          output[offset + r * row_stride] = staged[r * width + c];
      });
    }
  });
}

}  // namespace

void fill_output(const SampleJob& job, FillRange fill, int element_bytes) {
  const Walk& walk = job.output_walk;
  if (is_contiguous(walk)) {
    return parallel_for(job.count, kGrain, [&](int64_t begin, int64_t end) {
      fill(job, begin, end, static_cast<char*>(job.output) + begin * element_bytes);
    });
  }
  int nearest = 0;
  for (int dim = 1; dim < walk.rank; ++dim) {
    if (walk.stride[dim] < walk.stride[nearest]) nearest = dim;
  }
  int64_t columns = 1;
  for (int dim = 0; dim < nearest; ++dim) columns *= walk.size[dim];
  with_unit(element_bytes, [&](auto unit) {
    using Unit = decltype(unit);
    if (nearest > 0 && columns * walk.size[nearest] >= 512 && columns >= 32) {
      fill_and_transpose<Unit>(job, fill, nearest, columns);
    } else {
      fill_and_scatter<Unit>(job, fill);
    }
  });
}

}  // namespace torchrand
