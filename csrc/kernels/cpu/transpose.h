#pragma once

#include <cstdint>

namespace torchrand {

// to[c * to_stride + r] = from[r * from_stride + c], in units of that many bytes.
void transpose(const void* from, int64_t from_stride, void* to, int64_t to_stride, int64_t rows,
               int64_t columns, int unit_bytes);

}  // namespace torchrand
