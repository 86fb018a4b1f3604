// 1 where maps/dropout.h keeps an element.
#pragma once

#include "samplers/bernoulli.h"

namespace torchrand::TORCHRAND_TARGET::dropout_mask {

template <class Work>
  requires std::is_same_v<Work, uint32_t>
struct Sampler : bernoulli::Coin<Work, stream_tag("dropout"), 0> {};

}  // namespace torchrand::TORCHRAND_TARGET::dropout_mask
