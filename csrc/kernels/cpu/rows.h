// The CPU loop of a row op.
#pragma once

#include "core/lanes.h"
#include "cpu/threads.h"

namespace torchrand::TORCHRAND_TARGET {

// Deals a [rows, length] array out to threads, which call visit(row, first, count) for each piece
// of a row that they get. So one long row and many short ones both use every thread.
template <class Visit>
void for_each_piece(int64_t rows, int64_t length, int64_t grain, Visit visit) {
  parallel_for(rows * length, grain, [&](int64_t begin, int64_t end) {
    int64_t row = begin / length, first = begin % length;
    for (int64_t count; begin < end; begin += count, ++row, first = 0) {
      count = min(length - first, end - begin);
      visit(row, first, count);
    }
  });
}

}  // namespace torchrand::TORCHRAND_TARGET
