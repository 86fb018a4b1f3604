// Row passes whose threads work together: they reduce, scan and share results.
#pragma once

#include "cuda/rows.h"

namespace torchrand::TORCHRAND_TARGET {

// A thread, a warp or a block.
template <class Visit>
void with_team_size(int size, Visit visit) {
  if (size == 1) return visit(std::integral_constant<int, 1>());
  if (size == kWarp) return visit(std::integral_constant<int, kWarp>());
  visit(std::integral_constant<int, kThreads>());
}

// Short rows would leave most of a team idle, which matters if there are many.
inline int team_size_for(int64_t rows, int64_t length) {
  if (length <= (rows * kWarp > kBusyThreads ? 8 * kWarp : kWarp)) return 1;
  return length <= 16 * kWarp ? kWarp : kThreads;
}

// All members run the same code, and differ only inside the functions of a rank that they pass in.
// So a loop over the ranks can stand in for a team on the tests' grid.
template <int kSize>
class Team {
 public:
  static constexpr int size = kSize;
  const int64_t row, piece, begin, end;

  TORCHRAND_INLINE explicit Team(const Member& member)
      : row(member.row),
        piece(member.piece),
        begin(member.begin),
        end(member.end),
        rank_(member.rank) {}

  // Combines part(rank) over the members, and gives the result to all.
  template <class Combine, class Part>
  TORCHRAND_INLINE auto reduce(Combine combine, Part part) const {
    auto value = part(rank_);
#ifdef __CUDA_ARCH__
    TORCHRAND_UNROLL
    for (int apart = 1; apart < kLanes; apart *= 2)
      value = combine(value, from_lane(value, rank_ ^ apart));
    if constexpr (size > kWarp) {
      const auto* const of_warp = shared_among_warps(value);
      value = of_warp[0];
      for (int warp = 1; warp < kThreads / kWarp; ++warp) value = combine(value, of_warp[warp]);
    }
#else
    for (int rank = 1; rank < size; ++rank) value = combine(value, part(rank));
#endif
    return value;
  }

  template <class Part>
  TORCHRAND_INLINE auto sum(Part part) const {
    return reduce([](auto a, auto b) { return a + b; }, part);
  }

  // Calls then(rank, before, through) with the sums of part(rank) over the lower ranks, without and
  // with the member's own. Returns the sum of what it returns.
  template <class Part, class Then>
  TORCHRAND_INLINE auto scan(Part part, Then then) const {
#ifdef __CUDA_ARCH__
    const auto own = part(rank_);
    auto through = own;
    TORCHRAND_UNROLL
    for (int apart = 1; apart < kLanes; apart *= 2) {
      const auto lower = from_lane(through, rank_ - apart);
      if (rank_ % kWarp >= apart) through += lower;
    }
    if constexpr (size > kWarp) {
      const auto* const of_warp = shared_among_warps(through);
      for (int warp = 0; warp < rank_ / kWarp; ++warp) through += of_warp[warp];
    }
    return sum([&](int rank) { return then(rank, through - own, through); });
#else
    decltype(part(0)) through = 0;
    return sum([&](int rank) {
      const auto before = through;
      return then(rank, before, through += part(rank));
    });
#endif
  }

  // One member stores the value, and then all can read it.
  template <class T>
  TORCHRAND_INLINE void store(T& place, std::type_identity_t<T> value) const {
    if (rank_ == 0) place = value;
#ifdef __CUDA_ARCH__
    if (size == kWarp) __syncwarp();
    if (size > kWarp) __syncthreads();
#endif
  }

  // Of `teams` that call this with one counter, which starts at 0, the last is told so. It can then
  // read what they all stored.
  TORCHRAND_INLINE bool is_last_of(int64_t teams, unsigned long long& counter) const {
#ifdef __CUDA_ARCH__
    return sum([&](int rank) {
      if (rank > 0) return 0;  // the member that stores
      __threadfence();
      if (atomicAdd(&counter, 1) + 1 < teams) return 0;
      __threadfence();
      return 1;
    });
#else
    return ++counter == static_cast<uint64_t>(teams);
#endif
  }

 private:
#ifdef __CUDA_ARCH__
  static constexpr int kLanes = size < kWarp ? size : kWarp;

  template <class T>
  __device__ T from_lane(T value, int lane) const {
    uint32_t words[sizeof value / 4];
    memcpy(words, &value, sizeof value);
    for (uint32_t& word : words) word = __shfl_sync(~0u, word, lane);
    memcpy(&value, words, sizeof value);
    return value;
  }

  // The value of each warp's last lane.
  template <class T>
  __device__ const T* shared_among_warps(T value) const {
    __shared__ T of_warp[kThreads / kWarp];
    __syncthreads();  // its last readers may not have finished
    if (rank_ % kWarp == kWarp - 1) of_warp[rank_ / kWarp] = value;
    __syncthreads();
    return of_warp;
  }
#endif

  const int rank_;
};

// Runs a pass that has run(team).
template <class Pass, int kSize>
struct Together : Pass {
  TORCHRAND_INLINE void run(const Member& member) const {
#ifndef __CUDA_ARCH__
    if (member.rank > 0) return;
#endif
    Pass::run(Team<kSize>(member));
  }
};

template <int kSize, class Pass>
void launch_teams(const Pass& pass, int64_t rows, int64_t length, int64_t piece_length,
                  Queue queue) {
  launch_rows(Together<Pass, kSize>{pass}, {rows, length, piece_length, kSize}, queue);
}

}  // namespace torchrand::TORCHRAND_TARGET
