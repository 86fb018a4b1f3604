#include "cpu/least.h"

#include <algorithm>
#include <mutex>

namespace torchrand {

Least::Least(int64_t wanted, int64_t most_offered)
    : bound(INT64_MAX),
      wanted_(wanted),
      capacity_(std::min(2 * wanted + 16, most_offered + 1)),
      kept_((capacity_ + wanted) * sizeof(int64_t)) {}

void Least::offer(const int64_t* numbers, int count) {
  for (int i = 0; i < count; ++i) {
    kept_.as<int64_t>()[count_] = numbers[i];
    count_ += numbers[i] < bound;
    if (count_ == capacity_) drop_the_rest();
  }
}

void Least::drop_the_rest() {
  if (count_ <= wanted_) return;
  int64_t* const kept = kept_.as<int64_t>();
  std::nth_element(kept, kept + wanted_, kept + count_);
  bound = kept[wanted_], count_ = wanted_;
}

void Least::merge_into(int64_t* sorted) {
  static std::mutex mutexes[64];
  int64_t* const kept = kept_.as<int64_t>();
  drop_the_rest();
  std::sort(kept, kept + count_);
  const std::lock_guard lock(
      mutexes[reinterpret_cast<uintptr_t>(sorted) / sizeof(int64_t) / wanted_ % 64]);
  const int64_t *ours = kept, *theirs = kept + capacity_;
  std::copy_n(sorted, wanted_, kept + capacity_);
  for (int64_t i = 0; i < wanted_; ++i) {
    sorted[i] = ours < kept + count_ && *ours < *theirs ? *ours++ : *theirs++;
  }
}

}  // namespace torchrand
