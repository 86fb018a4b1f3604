#pragma once

#include "core/job.h"
#include "core/lanes.h"

namespace torchrand::TORCHRAND_TARGET {

TORCHRAND_RARE int64_t offset_by_division(const Walk& walk, int64_t position) {
  int64_t offset = 0;
  TORCHRAND_KEEP_LOOP
  for (int dim = 0; dim + 1 < walk.rank; ++dim) {
    const int64_t outer = position / walk.size[dim];
    offset += (position - outer * walk.size[dim]) * walk.stride[dim];
    position = outer;
  }
  return offset + position * walk.stride[walk.rank - 1];
}

TORCHRAND_INLINE int64_t offset_of(const Walk& walk, int64_t position) {
  return walk.rank == 1 ? position * walk.stride[0] : offset_by_division(walk, position);
}

TORCHRAND_INLINE bool is_contiguous(const Walk& walk) {
  return walk.rank == 1 && (walk.stride[0] == 1 || walk.size[0] == 1);
}

// Splits positions first + i, i < count, into lines along the innermost dimension, and calls
// visit(i, offset, length) for each. It divides only once for each plane.
template <class Visit>
TORCHRAND_INLINE void for_each_line(const Walk& walk, int64_t first, int64_t count, Visit visit) {
  const int64_t columns = walk.size[0];
  const int64_t rows = walk.rank > 1 ? walk.size[1] : 1;
  const int64_t row_stride = walk.rank > 1 ? walk.stride[1] : 0;
  for (int64_t done = 0; done < count;) {
    int64_t column = (first + done) % columns;
    int64_t row_start = offset_of(walk, first + done - column);
    for (int64_t row = (first + done) / columns % rows; row < rows && done < count; ++row) {
      const int64_t length = min(columns - column, count - done);
      visit(done, row_start + column * walk.stride[0], length);
      done += length;
      row_start += row_stride;
      column = 0;
    }
  }
}

// Calls visit(i, offset) for each of those positions.
template <class Visit>
TORCHRAND_INLINE void for_each_offset(const Walk& walk, int64_t first, int64_t count, Visit visit) {
  const int64_t stride = walk.stride[0];
  for_each_line(walk, first, count,
                [&](int64_t done, int64_t start, int64_t length) TORCHRAND_LAMBDA {
                  for (int64_t i = 0; i < length; ++i) visit(done + i, start + i * stride);
                });
}

}  // namespace torchrand::TORCHRAND_TARGET
