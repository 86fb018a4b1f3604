#pragma once

#include "cpu/memory.h"
#include "cpu/scratch.h"
#include "cpu/values.h"
#include "rows/weights.h"

namespace torchrand::TORCHRAND_TARGET {

// Reads one row a tile at a time.
template <class Real>
class RowReader {
 public:
  using V = Lanes<Real, sizeof(Real) == 4 ? 4 : 2>;

  RowReader(const Weights& weights, int64_t row) : are_logits_(weights.are_logits) {
    row_.data = static_cast<const char*>(weights.data) +
                offset_of(weights.row_walk, row) * size_of(weights.dtype);
    row_.dtype = weights.dtype, row_.role = Role::Location;
    row_.walk.rank = 1, row_.walk.size[0] = weights.length, row_.walk.stride[0] = weights.stride;
  }

  // Padded to whole packs with values that are never drawn.
  const Real* tile(int64_t first, int64_t count) const {
    const bool is_whole = count % kLanes<V> == 0;
    if (is_whole && row_.walk.stride[0] == 1 && is_stored_as<Real>(row_.dtype))
      return static_cast<const Real*>(row_.data) + first;
    const Real* values = read_values(row_, first, count, is_whole, *buffer_);
    if (!is_whole) store(*buffer_ + count, V(no_weight<Real>(are_logits_)));
    return values;
  }

  // Calls visit(i, shares) for each pack of elements first + i.
  template <class Visit>
  TORCHRAND_INLINE void for_each_share(Real peak, int64_t first, int64_t count, Visit visit) const {
    const Real* const values = tile(first, count);
    for (int64_t i = 0; i < count; i += kLanes<V>)
      visit(i, share_of(load<V>(values + i), peak, are_logits_));
  }

 private:
  Operand row_;
  const bool are_logits_;
  const Scratch<Real[kTile + kValueSlack]> buffer_;
};

}  // namespace torchrand::TORCHRAND_TARGET
