#pragma once

#include <cstdint>

#include "cpu/scratch.h"

namespace torchrand {

// Finds the least few of many distinct numbers.
class Least {
 public:
  // No more than `most_offered` will be offered in all.
  Least(int64_t wanted, int64_t most_offered);

  // Numbers from here on cannot be among them.
  int64_t bound;

  void offer(const int64_t* numbers, int count);

  // `sorted` holds as many as are wanted, and gets the least of those and of these. Threads may
  // share it.
  void merge_into(int64_t* sorted);

 private:
  void drop_the_rest();

  const int64_t wanted_, capacity_;
  int64_t count_ = 0;
  Buffer kept_;
};

}  // namespace torchrand
