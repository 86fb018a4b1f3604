#include <ATen/ops/arange.h>
#include <c10/util/accumulate.h>

#include "torch/compat.h"
#include "torch/gradients.h"
#include "torch/permuting.h"
#include "torch/register.h"

namespace torchrand {
namespace {

Tensor rearrange(const Tensor& value, const KeyArray& keys, int64_t dim, bool independent) {
  Tensor output = allocate(value.sym_sizes(), value.scalar_type(), value.device());
  if (value.numel() <= 1) return output.copy_(value);
  const Tensor input = row_major(value);
  Shape orders_shape(value.sym_sizes().slice(0, keys.shape.size()));
  orders_shape.push_back(value.size(dim));
  if (independent || c10::multiply_integers(orders_shape) == value.numel()) {
    shuffle_slices(input, output, dim, keys);
  } else {  // each index is used many times
    const Tensor orders = allocate(orders_shape, index_type(value.size(dim)), value.device());
    write_orders(orders, keys, value.size(dim));
    gather_rows(input, output, dim, orders);
  }
  return output;
}

Tensor call_pure_shuffle(const Tensor& value, const Tensor& key, int64_t dim, bool independent) {
  static const Op pure("_shuffle");
  return pure(value, key, dim, independent);
}

Tensor shuffle(const Tensor& value, int64_t given_dim, bool independent, const Seeds& seeds) {
  check_tensor(seeds.op, "value", value);
  const int64_t dim = checked_dim(seeds.op, "dim", given_dim, value);
  TORCHRAND_REQUIRE(
      seeds.op, !seeds.rows() || dim > 0,
      "with a seed or step for each sample, dim must be above 0, got dim=", given_dim);
  const Device device = value.device();
  seeds.check(device, value.sym_sizes());
  if (seeds.allows_direct_call(device) && compat::is_plain(value)) {
    return rearrange(value, seeds.direct_keys(device), dim, independent);
  }
  return call_pure_shuffle(value, seeds.key_tensor(device), dim, independent);
}

int64_t check_keyed_shuffle(const char* op, const Tensor& value, const Tensor& key, int64_t dim) {
  check_tensor(op, "value", value);
  check_key_beside(op, key, "value", value);
  dim = checked_dim(op, "dim", dim, value);
  TORCHRAND_REQUIRE(op, key.dim() - 1 <= dim, "key has shape=", key.sym_sizes(),
                    ", which reaches into dim=", dim);
  return dim;
}

Tensor shuffle_with_key(const char* op, const Tensor& value, const Tensor& key, int64_t dim,
                        bool independent) {
  dim = check_keyed_shuffle(op, value, key, dim);
  if (value.is_meta()) return allocate(value.sym_sizes(), value.scalar_type(), value.device());
  const KeyArray keys(op, key);
  check_keys_lead(op, keys, value.sym_sizes());
  return rearrange(value, keys, dim, independent);
}

// Shuffles indices and leaves the data to ATen, whose gradients hold in every mode.
Tensor shuffle_with_gradient(const char* op, const Tensor& value, const Tensor& key, int64_t dim,
                             bool independent) {
  dim = check_keyed_shuffle(op, value, key, dim);
  if (value.dim() == 0) return value.clone();
  if (const Tensor wide = widened_for_gradients(value); !wide.is_same(value)) {
    return call_pure_shuffle(wide, key, dim, independent).to(value.scalar_type());
  }
  const Tensor places = at::arange(value.sym_size(dim), key.options());
  if (!independent && key.dim() == 1) {
    return value.index_select(dim, call_pure_shuffle(places, key, 0, false));
  }
  Shape along(value.dim(), 1), distinct(value.dim(), 1);
  along[dim] = value.sym_size(dim);
  for (int64_t d = 0; d < value.dim(); ++d) {
    if (independent || d == dim || d < key.dim() - 1) distinct[d] = value.sym_size(d);
  }
  const Tensor sources =
      call_pure_shuffle(places.view_symint(along).expand_symint(distinct), key, dim, independent);
  return value.gather(dim, sources.expand_as(value));
}

}  // namespace

TORCHRAND_DEFINE_OPS {
  define_public_op({.name = "shuffle",
                    .before_seeds = "Tensor value, int dim=0, bool independent=False",
                    .forms = kFunction | kModule},
                   typed(shuffle));
  define_pure_op("_shuffle(Tensor value, Tensor key, int dim, bool independent) -> Tensor",
                 typed(shuffle_with_key), composed_gradient(typed(shuffle_with_gradient)));
}

}  // namespace torchrand
