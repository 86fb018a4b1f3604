// The CUDA launch of a row op: each piece of each row goes to a team of threads.
#pragma once

#include "cuda/grid.h"

namespace torchrand::TORCHRAND_TARGET {

// A thread's part in its team's piece, which is [begin, end) of the row. Past the last row, the
// piece is empty.
struct Member {
  int64_t row, piece, begin, end;
  int team;  // counted within the block
  int rank, team_size;

  TORCHRAND_INLINE bool has_work() const { return begin < end; }

  template <class Visit>
  TORCHRAND_INLINE void for_each_position(Visit visit) const {
    for (int64_t position = begin + rank; position < end; position += team_size) visit(position);
  }
};

struct Teams {
  int64_t length, piece_length;
  Divisor rows, pieces;
  int size_bits = 0;

  // Teams get about `size` threads: a power of two, up to a block.
  Teams(int64_t row_count, int64_t row_length, int64_t longest_piece, int64_t size)
      : length(row_length),
        piece_length(longest_piece),
        rows(row_count),
        pieces(ceil_div(row_length, longest_piece)) {
    while (1 << size_bits < min(size, int64_t{kThreads})) ++size_bits;
  }

  // For work on each position alone. A thread takes up to `most_depth` of them.
  static Teams covering(int64_t rows, int64_t length, int64_t most_depth,
                        int64_t most_size = kThreads) {
    const int64_t depth = clamp<int64_t, int64_t>(rows * length / kBusyThreads, 1, most_depth);
    return {rows, length, depth * most_size, min(ceil_div(length, depth), most_size)};
  }

  int64_t threads() const { return rows.value * pieces.value << size_bits; }

  TORCHRAND_INLINE Member member(int64_t block, int thread) const {
    int64_t row = (block * kThreads + thread) >> size_bits, piece = row;
    // Teams of one serve rows that lie side by side in memory, so neighbours take such rows.
    if (size_bits == 0) {
      row = rows.take_digit(piece);
    } else {
      piece = pieces.take_digit(row);
    }
    const int64_t begin = piece * piece_length, size = 1 << size_bits;
    const int64_t end = row < rows.value ? min(begin + piece_length, length) : begin;
    return {row, piece, begin, end, thread >> size_bits, int(thread & (size - 1)), int(size)};
  }
};

// A pass has run(member) or, with a Shared type, kPhases and run(phase, member, shared).
template <class Pass>
struct OverRows : Pass {
  Teams teams;

  TORCHRAND_INLINE void run(int64_t block, int thread) const
    requires(!HasPhases<Pass>)
  {
    if (const Member member = teams.member(block, thread); member.has_work()) Pass::run(member);
  }

  template <class Shared>
  TORCHRAND_INLINE void run(int phase, int64_t block, int thread, Shared& shared) const {
    Pass::run(phase, teams.member(block, thread), shared);
  }
};

template <class Pass>
void launch_rows(const Pass& pass, const Teams& teams, Queue queue) {
  launch(OverRows<Pass>{pass, teams}, teams.threads(), queue);
}

}  // namespace torchrand::TORCHRAND_TARGET
