// Values are made in row-major order. This file carries them to an output in any other order.
#include "cpu/output.h"

#include "core/dtypes.h"
#include "core/walk.h"
#include "cpu/scratch.h"
#include "cpu/threads.h"

namespace torchrand {
namespace {

using namespace scalar;

constexpr int kLineBytes = 64;
// Off a power of two, so that staged rows spread over the cache's sets; and just short of a whole
// number of Philox packs, since a row may start inside a block.
constexpr int64_t kMostColumns = 956;

// For outputs whose neighbours in row-major order are near each other in memory.
template <class Unit>
void fill_and_scatter(const SampleJob& job, FillRange fill) {
  parallel_for(job.count, kGrain, [&](int64_t begin, int64_t end) {
    constexpr int64_t kCapacity = 4096;
    const Scratch<Unit[kCapacity]> scratch;
    Unit* const staged = *scratch;
    Unit* const output = static_cast<Unit*>(job.output);
    for (int64_t first = begin; first < end; first += kCapacity) {
      const int64_t count = min(kCapacity, end - first);
      fill(job, first, first + count, staged);
      for_each_offset(job.output_walk, first, count,
                      [&](int64_t i, int64_t offset) { output[offset] = staged[i]; });
    }
  });
}

// Writes a staged tile of `height` rows by `width` columns, whose columns start at `offsets`.
template <class Unit>
void write_tile(const Unit* staged, int64_t height, int64_t width, const int64_t* offsets,
                bool evenly_spaced, int64_t row_stride, Unit* output) {
  // The planes of an RGB image, which compilers interleave in vectors once they know the three.
  if (height == 3 && row_stride == 1 && evenly_spaced && width > 1 &&
      offsets[1] - offsets[0] == 3) {
    Unit* __restrict const pixels = output + offsets[0];
    for (int64_t c = 0; c < width; ++c) {
      for (int r = 0; r < 3; ++r) pixels[3 * c + r] = staged[r * width + c];
    }
    return;
  }
  constexpr int kGroup = 16 / sizeof(Unit), kAhead = 8;
  const int64_t grouped = row_stride == 1 ? height / kGroup * kGroup : 0;
  for (int64_t c = 0; grouped > 0 && c < width; ++c) {
    const Unit* coming = output + offsets[min(c + kAhead, width - 1)];
    for (int64_t r = 0; r <= kLineBytes * 2 / int{sizeof(Unit)}; r += kLineBytes / sizeof(Unit)) {
      __builtin_prefetch(coming + r, 1);
    }
    Unit* const column = output + offsets[c];
    for (int64_t r = 0; r < grouped; r += kGroup) {
      Unit group[kGroup];
      for (int k = 0; k < kGroup; ++k) group[k] = staged[(r + k) * width + c];
      memcpy(column + r, group, sizeof group);
    }
  }
  for (int64_t r = grouped; r < height; ++r) {
#pragma GCC unroll 4
    for (int64_t c = 0; c < width; ++c) output[offsets[c] + r * row_stride] = staged[r * width + c];
  }
}

// Sees the output as [planes, rows, columns], where the rows are nearest in memory, and makes
// enough rows at a time to write whole cache lines.
template <class Unit>
void fill_and_transpose(const SampleJob& job, FillRange fill, int row_dim, int64_t columns) {
  constexpr int64_t kLineRows = 2 * kLineBytes / sizeof(Unit);
  constexpr int64_t kCapacity = kMostColumns * kLineRows;
  const int64_t rows = job.output_walk.size[row_dim], row_stride = job.output_walk.stride[row_dim];
  const int64_t tile_columns = min(columns, kMostColumns);
  const int64_t tile_rows = min(rows, kCapacity / tile_columns & -4);
  const int64_t across = ceil_div(columns, tile_columns), down = ceil_div(rows, tile_rows);
  const int64_t tiles = job.count / (rows * columns) * across * down;
  parallel_for(tiles, ceil_div(kGrain, tile_rows * tile_columns), [&](int64_t begin, int64_t end) {
    struct Tile {
      Unit staged[kCapacity];
      int64_t offsets[kMostColumns];
    };
    const Scratch<Tile> scratch;
    Unit* const staged = scratch->staged;
    int64_t* const offsets = scratch->offsets;
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t column = tile % across * tile_columns, row = tile / across % down * tile_rows;
      const int64_t first = (tile / (down * across) * rows + row) * columns + column;
      const int64_t height = min(tile_rows, rows - row);
      const int64_t width = min(tile_columns, columns - column);
      if (width == columns) {
        fill(job, first, first + height * width, staged);
      } else {
        for (int64_t r = 0; r < height; ++r) {
          fill(job, first + r * columns, first + r * columns + width, staged + r * width);
        }
      }
      for_each_offset(job.output_walk, first, width,
                      [&](int64_t c, int64_t at) { offsets[c] = at; });
      write_tile(staged, height, width, offsets, row_dim == 1, row_stride,
                 static_cast<Unit*>(job.output));
    }
  });
}

}  // namespace

void fill_output(const SampleJob& job, FillRange fill) {
  const int element_bytes = size_of(job.sets.dtype);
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
    if (nearest > 0 && columns * walk.size[nearest] >= 256) {
      fill_and_transpose<Unit>(job, fill, nearest, columns);
    } else {
      fill_and_scatter<Unit>(job, fill);
    }
  });
}

}  // namespace torchrand
