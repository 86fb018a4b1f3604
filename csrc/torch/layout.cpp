#include "torch/layout.h"
#include "core/walk.h"

#include <algorithm>
#include <vector>

namespace torchrand {

void make_walk(Walk& walk, c10::IntArrayRef sizes, c10::IntArrayRef strides) {
  walk.rank = 0;
  for (int64_t dim = std::ssize(sizes) - 1; dim >= 0; --dim) {
    if (sizes[dim] == 1) continue;
    const int last = walk.rank - 1;
    if (last >= 0 && strides[dim] == walk.stride[last] * walk.size[last]) {
      walk.size[last] *= sizes[dim];
      continue;
    }
    TORCH_CHECK_VALUE(walk.rank < kMaxWalkRank, "torchrand: shape=", sizes,
                      " with strides=", strides, " has more than ", kMaxWalkRank,
                      " dimensions that do not merge");
    walk.size[walk.rank] = sizes[dim];
    walk.stride[walk.rank++] = strides[dim];
  }
  if (walk.rank > 0) return;
  walk.rank = walk.size[0] = 1;
  walk.stride[0] = 0;
}

bool overlaps_itself(const at::Tensor& tensor) {
  if (tensor.is_contiguous()) return false;  // as every empty tensor is
  Walk walk;
  make_walk(walk, tensor.sizes(), tensor.strides());
  c10::SmallVector<std::pair<int64_t, int64_t>, 8> by_stride;
  for (int dim = 0; dim < walk.rank; ++dim)
    by_stride.emplace_back(walk.stride[dim], walk.size[dim]);
  std::ranges::sort(by_stride);

  int64_t count = 1, span = 1;
  bool nested = true;  // each dimension steps over all of the finer ones
  for (const auto& [stride, size] : by_stride) {
    nested = nested && stride >= span;
    count *= size;
    span += (size - 1) * stride;
  }
  if (nested || count == 1) return false;
  if (count > span || by_stride[0].first == 0) return true;

  std::vector<bool> seen(span);
  bool repeated = false;
  scalar::for_each_offset(walk, 0, count, [&](int64_t, int64_t offset) {
    repeated = repeated || seen[offset];
    seen[offset] = true;
  });
  return repeated;
}

}  // namespace torchrand
