// TensorFlow's swaps depend on each other, so they run on the host whatever the device.
#include <ATen/ops/arange.h>
#include <c10/util/accumulate.h>

#include "core/philox.h"
#include "torch/compat.h"
#include "torch/permuting.h"
#include "torch/register.h"

namespace torchrand {
namespace {

void check_tensorflow_length(const SymInt& n, Device device) {
  const char* const op = "tensorflow_shuffle";
  const int64_t known = n.maybe_as_int().value_or(0);
  TORCHRAND_REQUIRE(op, known >= 0 && known <= UINT32_MAX,
                    "value must have fewer than 2^32 rows, got ", n);
  TORCHRAND_REQUIRE(op, !compat::is_unobserved() || !is_capturing(device),
                    "its swaps run on the CPU, so ",
                    "a CUDA graph cannot capture it; use torchrand.nn.RandomShuffle");
}

// Shuffles each of the keys' rows of a contiguous CPU tensor in place.
Tensor swap_like_tensorflow(Tensor items, const KeyArray& keys, int64_t length) {
  const auto swaps = host_target().shuffle().tensorflow_swaps;
  for (int64_t row = 0; row < c10::multiply_integers(keys.shape) && length > 0; ++row) {
    swaps(scalar::key_at(keys.keys, row), length,
          static_cast<char*>(items.mutable_data_ptr()) + row * length * items.itemsize(),
          items.itemsize());
  }
  return items;
}

Tensor tensorflow_orders(const KeyArray& keys, SymIntArrayRef shape, ScalarType dtype) {
  const int64_t length = shape.back().expect_int();
  Tensor orders = allocate(shape, dtype, at::kCPU);
  Tensor places = keys.shape.empty() ? orders : allocate(shape.back(), dtype, at::kCPU);
  return swap_like_tensorflow(orders.copy_(at::arange_out(places, length)), keys, length);
}

Tensor tensorflow_order_with_key(const Tensor& key, SymInt n) {
  check_key("tensorflow_shuffle", key);
  check_tensorflow_length(n, key.device());
  if (key.is_meta()) return allocate(shape_per_key(key, n), at::kLong, key.device());
  return bring_to(key.device(), tensorflow_orders({"tensorflow_shuffle", key.cpu()},
                                                  shape_per_key(key, n), at::kLong));
}

Tensor tensorflow_shuffle(const Tensor& value, Seeds seeds) {
  static const Op pure("_tensorflow_order");
  check_tensor(seeds.op, "value", value);
  const Device device = value.device();
  seeds.check(device, {});
  if (value.dim() == 0 || TORCH_GUARD_OR_FALSE(value.sym_numel().sym_eq(0))) return value.clone();
  const SymInt rows = value.sym_size(0);
  check_tensorflow_length(rows, device);
  seeds.verbatim = true;
  seeds.advance = (rows + 2) / 4;  // a word for each swap
  if (!seeds.allows_direct_call(device) || !compat::is_plain(value)) {
    const Tensor order = pure(seeds.key_tensor(device), rows);
    return widened_for_gradients(value).index_select(0, order).to(value.scalar_type());
  }
  Tensor output = allocate(value.sym_sizes(), value.scalar_type(), device);
  // An unseeded key has to come from the generator that the other path uses.
  const KeyArray keys = device.is_cpu() || seeds.is_seeded()
                            ? seeds.direct_keys(at::kCPU)
                            : KeyArray(seeds.op, seeds.key_tensor(device).cpu());
  if (device.is_cpu() && value.numel() == value.size(0)) {
    return swap_like_tensorflow(output.copy_(value), keys, value.numel());
  }
  const Tensor orders = tensorflow_orders(keys, rows, index_type(value.size(0)));
  gather_rows(row_major(value), output, 0, bring_to(device, orders));
  return output;
}

}  // namespace

TORCHRAND_DEFINE_OPS {
  define_public_op({.name = "tensorflow_shuffle", .before_seeds = "Tensor value", .forms = kModule},
                   typed(tensorflow_shuffle));
  define_pure_op("_tensorflow_order(Tensor key, SymInt n) -> Tensor",
                 typed(tensorflow_order_with_key), {}, {at::Tag::cudagraph_unsafe});
}

}  // namespace torchrand
