#include "torch/permuting.h"

#include <c10/util/accumulate.h>

#include <bit>

#include "torch/compat.h"
#include "torch/devices.h"

namespace torchrand {
namespace {

// `input` as [outer, length, inner]. Whole rows move in the widest units that they allow.
Rearrangement describe_rearrangement(const Tensor& input, const Tensor& output, int64_t dim,
                                     bool whole_rows) {
  const int64_t row_bytes = c10::multiply_integers(input.sizes().slice(dim + 1)) * input.itemsize();
  const auto address = reinterpret_cast<uintptr_t>(input.const_data_ptr());
  const int unit_bytes =
      whole_rows ? 1 << std::countr_zero(address | row_bytes | 16) : input.itemsize();
  return {input.const_data_ptr(), output.mutable_data_ptr(),
          c10::multiply_integers(input.sizes().slice(0, dim)), row_bytes / unit_bytes, unit_bytes};
}

void describe_permutations(Permutations& all, const KeyArray& keys, IntArrayRef rows,
                           int64_t length) {
  all.rows = c10::multiply_integers(rows);
  all.length = length;
  describe_streams(all.streams, keys, rows);
}

}  // namespace

void write_orders(const Tensor& output, const KeyArray& keys, int64_t length, int64_t start,
                  int64_t stride) {
  if (output.numel() == 0) return;
  OrderJob job;
  describe_permutations(job.permutations, keys, output.sizes().slice(0, output.dim() - 1), length);
  job.start = start, job.stride = stride, job.count = output.size(-1);
  job.output = output.mutable_data_ptr(), job.wide = output.scalar_type() == at::kLong;
  const Launcher launcher(output.device());
  launcher->shuffle().order(job, launcher.queue);
}

void gather_rows(const Tensor& input, const Tensor& output, int64_t dim, const Tensor& orders) {
  const int64_t length = orders.size(-1);
  const Launcher launcher(orders.device());
  launcher->shuffle().gather(
      {orders.const_data_ptr(), orders.scalar_type() == at::kLong, orders.numel() / length, length,
       describe_rearrangement(input, output, dim, true)},
      launcher.queue);
}

void shuffle_slices(const Tensor& input, const Tensor& output, int64_t dim, const KeyArray& keys) {
  c10::DimVector rows(input.sizes());
  rows.erase(rows.begin() + dim);
  ShuffleJob job;
  describe_permutations(job.permutations, keys, rows, input.size(dim));
  job.data = describe_rearrangement(input, output, dim, false);
  const Launcher launcher(input.device());
  launcher->shuffle().shuffle(job, launcher.queue);
}

Tensor widened_for_gradients(const Tensor& value) {
  if (!compat::tracks_gradient(value)) return value;
  if (value.scalar_type() == at::kComplexHalf) return value.to(at::kComplexFloat);
  return value.itemsize() == 1 ? value.to(at::kFloat) : value;
}

}  // namespace torchrand
