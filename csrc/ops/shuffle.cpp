// shuffle, permutation, and TensorFlow's shuffle.
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/arange.h>
#include <c10/util/accumulate.h>

#include <bit>

#include "core/philox.h"
#include "ops/randomness.h"

namespace torchrand {
namespace {

using OptionalTensor = std::optional<Tensor>;
using OptionalGenerator = std::optional<at::Generator>;

ScalarType index_type(int64_t length) { return length > INT32_MAX ? at::kLong : at::kInt; }

int64_t key_count(const KeyArray& keys) { return c10::multiply_integers(keys.shape); }

void write_orders(const Tensor& output, const KeyArray& keys, int64_t length, int64_t start,
                  int64_t stride) {
  if (output.numel() == 0) return;
  const Launcher launcher(output.device());
  shuffle_kernels(launcher.target)
      .order({{keys.keys, key_count(keys), 1, length},
              start,
              stride,
              output.size(-1),
              output.mutable_data_ptr(),
              output.scalar_type() == at::kLong},
             launcher.stream);
}

// `input` as [key_count, outer, length, inner], in the widest units that its rows allow.
Rearrangement describe(const Tensor& input, const Tensor& output, int64_t dim, int64_t keys,
                       bool whole_rows) {
  const int64_t row_bytes = c10::multiply_integers(input.sizes().slice(dim + 1)) * input.itemsize();
  const auto address = reinterpret_cast<uintptr_t>(input.const_data_ptr());
  const int unit_bytes =
      whole_rows ? 1 << std::countr_zero(address | row_bytes | 16) : input.itemsize();
  return {input.const_data_ptr(), output.mutable_data_ptr(),
          c10::multiply_integers(input.sizes().slice(0, dim)) / keys, row_bytes / unit_bytes,
          unit_bytes};
}

void gather(const Rearrangement& data, const Tensor& orders) {
  const int64_t length = orders.size(-1);
  const Launcher launcher(orders.device());
  shuffle_kernels(launcher.target)
      .gather({orders.const_data_ptr(), orders.scalar_type() == at::kLong, orders.numel() / length,
               length, data},
              launcher.stream);
}

// `keys` has one key for each index of the leading dimensions.
Tensor rearrange(const Tensor& value, const KeyArray& keys, int64_t dim, bool independent) {
  Tensor output = allocate(value.sym_sizes(), value.scalar_type(), value.device());
  if (value.numel() <= 1) return output.copy_(value);
  const Tensor input = value.contiguous();
  const int64_t length = input.size(dim), count = key_count(keys);
  const Rearrangement data = describe(input, output, dim, count, !independent);
  if (independent || data.outer * data.inner == 1) {
    const Launcher launcher(value.device());
    shuffle_kernels(launcher.target)
        .shuffle({{keys.keys, count, data.outer * data.inner, length}, data}, launcher.stream);
  } else {  // each index is used many times
    const Tensor orders = allocate({count, length}, index_type(length), value.device());
    write_orders(orders, keys, length, 0, 1);
    gather(data, orders);
  }
  return output;
}

int64_t checked_dim(const char* op, const Tensor& value, int64_t dim) {
  check_tensor(op, "value", value);
  const int64_t rank = std::max<int64_t>(value.dim(), 1);
  TORCH_CHECK_INDEX(dim >= -rank && dim < rank, "torchrand.", op, ": dim=", dim,
                    " is out of range for a value of shape ", value.sym_sizes());
  return dim < 0 ? dim + rank : dim;
}

int64_t check_keyed_shuffle(const Tensor& value, const Tensor& key, int64_t dim) {
  dim = checked_dim("shuffle", value, dim);
  check_key("shuffle", key);
  TORCHRAND_REQUIRE("shuffle", key.dim() - 1 <= dim, "key has shape=", key.sym_sizes(),
                    ", which reaches into dim=", dim);
  TORCHRAND_REQUIRE("shuffle", key.device() == value.device(), "key is on device=", key.device(),
                    " but value is on ", value.device());
  return dim;
}

Tensor pure_shuffle(const Tensor& value, const Tensor& key, int64_t dim, bool independent) {
  dim = check_keyed_shuffle(value, key, dim);
  if (value.is_meta()) return allocate(value.sym_sizes(), value.scalar_type(), value.device());
  KeyArray keys("shuffle", key);
  keys.check_leads("shuffle", value.sizes());
  c10::DimVector full(value.sizes().slice(0, keys.shape.size()));
  if (keys.shape != full && value.numel() > 0) {
    full.push_back(kKeyWords);
    keys = {"shuffle", key.expand(full)};
  }
  return rearrange(value, keys, dim, independent);
}

Tensor call_pure_shuffle(const Tensor& value, const Tensor& key, int64_t dim, bool independent) {
  static const auto op = find_op<decltype(pure_shuffle)>("torchrand::_shuffle");
  return op.call(value, key, dim, independent);
}

// ATen can neither gather float8 and complex32 nor scatter their gradients.
Tensor widened(const Tensor& value) {
  if (!tracks_gradient(value)) return value;
  if (value.scalar_type() == at::kComplexHalf) return value.to(at::kComplexFloat);
  return value.itemsize() == 1 ? value.to(at::kFloat) : value;
}

// Shuffles indices and leaves the data to ATen, whose gradients hold in every mode.
Tensor shuffle_autograd(const Tensor& value, const Tensor& key, int64_t dim, bool independent) {
  if (!tracks_gradient(value)) {
    const at::AutoDispatchBelowADInplaceOrView below;
    return call_pure_shuffle(value, key, dim, independent);
  }
  dim = check_keyed_shuffle(value, key, dim);
  if (value.dim() == 0) return value.clone();
  if (const Tensor wide = widened(value); !wide.is_same(value)) {
    return shuffle_autograd(wide, key, dim, independent).to(value.scalar_type());
  }
  const Tensor places = at::arange(value.sym_size(dim), key.options());
  if (!independent && key.dim() == 1) {
    return value.index_select(dim, call_pure_shuffle(places, key, 0, false));
  }
  c10::SymDimVector along(value.dim(), 1), distinct(value.dim(), 1);
  along[dim] = value.sym_size(dim);
  for (int64_t d = 0; d < value.dim(); ++d) {
    if (independent || d == dim || d < key.dim() - 1) distinct[d] = value.sym_size(d);
  }
  const Tensor sources =
      call_pure_shuffle(places.view_symint(along).expand_symint(distinct), key, dim, independent);
  return value.gather(dim, sources.expand_as(value));
}

Tensor shuffle_with(const Randomness& randomness, const Tensor& value, int64_t dim,
                    bool independent) {
  const int64_t given_dim = dim;
  dim = checked_dim(randomness.op, value, dim);
  TORCHRAND_REQUIRE(randomness.op, !randomness.is_per_sample() || dim > 0,
                    "with a step for each sample, dim must be above 0, got dim=", given_dim);
  const Device device = value.device();
  randomness.check(device, dim > 0 ? std::optional(value.sym_size(0)) : std::nullopt);
  if (randomness.is_plain() && is_plain(value)) {
    return rearrange(value, randomness.direct_keys(device), dim, independent);
  }
  return call_pure_shuffle(value, randomness.key_tensor(device), dim, independent);
}

Tensor shuffle(const Tensor& value, int64_t dim, bool independent, SymInt seed, SymInt seed2,
               std::optional<SymInt> step, const OptionalTensor& steps,
               OptionalGenerator generator) {
  return shuffle_with({"shuffle", seed, seed2, step, steps.value_or(Tensor()), generator}, value,
                      dim, independent);
}

Tensor shuffle_run(const Tensor& value, int64_t dim, bool independent, const Tensor& position,
                   SymInt seed, SymInt seed2) {
  return shuffle_with({.op = "shuffle", .seed = seed, .seed2 = seed2, .position = position}, value,
                      dim, independent);
}

bool holds(const c10::SymBool& condition) { return condition.expect_true(__FILE__, __LINE__); }

void check_entries(const SymInt& n, const SymInt& start, const std::optional<SymInt>& count,
                   const SymInt& stride, ScalarType dtype) {
  const char* const op = "permutation";
  TORCHRAND_REQUIRE(op, holds(n.sym_ge(0)), "n=", n, " cannot be negative");
  TORCHRAND_REQUIRE(op, holds(start.sym_ge(0) & start.sym_le(n)), "start=", start,
                    " must lie in [0, n] for n=", n);
  TORCHRAND_REQUIRE(op, holds(stride.sym_ge(1)), "stride=", stride, " must be positive");
  const SymInt left = n - start, most = stride == 1 || left == 0 ? left : (left - 1) / stride + 1;
  TORCHRAND_REQUIRE(op, !count || holds(count->sym_ge(0) & count->sym_le(most)), "count=", *count,
                    " must lie in [0, ", most, "] for n=", n, " and start=", start);
  TORCHRAND_REQUIRE_TYPE(op, dtype == at::kLong || dtype == at::kInt, "dtype=", dtype_name(dtype),
                         " is not one of int32, int64");
  TORCHRAND_REQUIRE(op, dtype == at::kLong || holds(n.sym_le(int64_t{1} << 31)), "n=", n,
                    " is too large for dtype=int32");
  check_shape(op, "count", count.value_or(most), c10::elementSize(dtype));
}

// Entries start, start + stride, ... of each key's permutation.
Tensor pure_permutation(const Tensor& key, SymInt n, SymInt start, SymInt count, SymInt stride,
                        int64_t dtype_number) {
  const auto dtype = static_cast<ScalarType>(dtype_number);
  check_key("permutation", key);
  check_entries(n, start, count, stride, dtype);
  Tensor output = allocate(shape_per_key(key, count), dtype, key.device());
  if (key.is_meta()) return output;
  write_orders(output, {"permutation", key}, n.expect_int(), start.expect_int(),
               stride.expect_int());
  return output;
}

Tensor permutation(SymInt n, SymInt start, std::optional<SymInt> count, SymInt seed, SymInt seed2,
                   std::optional<SymInt> step, const OptionalTensor& steps,
                   OptionalGenerator generator, std::optional<ScalarType> dtype,
                   std::optional<Device> given, std::optional<Device> fallback) {
  static const auto pure = find_op<decltype(pure_permutation)>("torchrand::_permutation");
  const Randomness randomness{"permutation", seed, seed2, step, steps.value_or(Tensor()),
                              generator};
  const Device device = choose_device(randomness.op, given, {}, {}, fallback);
  const ScalarType type = dtype.value_or(at::kLong);
  check_entries(n, start, count, 1, type);
  const auto rows = randomness.is_per_sample() ? std::optional(steps->sym_size(0)) : std::nullopt;
  randomness.check(device, rows);
  TORCHRAND_REQUIRE(randomness.op, holds(randomness.seededness() | start.sym_eq(0)),
                    "start=", start,
                    " needs seed, seed2 or step: each unseeded call has an order of its own");
  const SymInt size = count.value_or(n - start);
  if (!randomness.is_plain() || device.is_meta()) {
    return pure.call(randomness.key_tensor(device), n, start, size, 1, static_cast<int64_t>(type));
  }
  Tensor output = rows ? allocate({*rows, size}, type, device) : allocate(size, type, device);
  write_orders(output, randomness.direct_keys(device), n.expect_int(), start.expect_int(), 1);
  return output;
}

// The swaps depend on each other, so they run on the host whatever the device.
void check_tensorflow_length(const SymInt& n, Device device) {
  const char* const op = "tensorflow_shuffle";
  const int64_t known = n.maybe_as_int().value_or(0);
  TORCHRAND_REQUIRE(op, known >= 0 && known <= UINT32_MAX,
                    "value must have fewer than 2^32 rows, got ", n);
  TORCHRAND_REQUIRE(op, !is_unobserved() || !is_capturing(device), "its swaps run on the CPU, so ",
                    "a CUDA graph cannot capture it; use torchrand.nn.RandomShuffle");
}

// Shuffles each of the keys' rows of a contiguous CPU tensor in place.
Tensor swap_like_tensorflow(Tensor items, const KeyArray& keys, int64_t length) {
  const auto swaps = shuffle_kernels(host_target()).tensorflow_swaps;
  for (int64_t row = 0; row < key_count(keys) && length > 0; ++row) {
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

Tensor pure_tensorflow_order(const Tensor& key, SymInt n) {
  check_key("tensorflow_shuffle", key);
  check_tensorflow_length(n, key.device());
  if (key.is_meta()) return allocate(shape_per_key(key, n), at::kLong, key.device());
  return bring_to(key.device(), tensorflow_orders({"tensorflow_shuffle", key.cpu()},
                                                  shape_per_key(key, n), at::kLong));
}

Tensor tensorflow_shuffle_run(const Tensor& value, const Tensor& position, SymInt seed,
                              SymInt seed2) {
  static const auto pure = find_op<decltype(pure_tensorflow_order)>("torchrand::_tensorflow_order");
  Randomness randomness{.op = "tensorflow_shuffle",
                        .seed = seed,
                        .seed2 = seed2,
                        .position = position,
                        .verbatim = true};
  check_tensor(randomness.op, "value", value);
  const Device device = value.device();
  randomness.check(device, std::nullopt);
  if (value.dim() == 0 || TORCH_GUARD_OR_FALSE(value.sym_numel().sym_eq(0))) return value.clone();
  const SymInt rows = value.sym_size(0);
  check_tensorflow_length(rows, device);
  randomness.advance = (rows + 2) / 4;  // a word for each swap
  if (!randomness.is_plain() || !is_plain(value)) {
    const Tensor order = pure.call(randomness.key_tensor(device), rows);
    return widened(value).index_select(0, order).to(value.scalar_type());
  }
  Tensor output = allocate(value.sym_sizes(), value.scalar_type(), device);
  // An unseeded key has to come from the generator that the other path uses.
  const KeyArray keys = device.is_cpu() || randomness.is_seeded()
                            ? randomness.direct_keys(at::kCPU)
                            : KeyArray(randomness.op, randomness.key_tensor(device).cpu());
  if (device.is_cpu() && value.numel() == value.size(0)) {
    return swap_like_tensorflow(output.copy_(value), keys, value.numel());
  }
  const Tensor input = value.contiguous();
  const Tensor orders = tensorflow_orders(keys, rows, index_type(value.size(0)));
  gather(describe(input, output, 0, 1, true), bring_to(device, orders));
  return output;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(torchrand, library) {
  define_pure_op(library, "_shuffle(Tensor value, Tensor key, int dim, bool independent) -> Tensor",
                 TORCHRAND_KERNEL(pure_shuffle), TORCHRAND_KERNEL(shuffle_autograd)());
  define_composite(library,
                   c10::str("shuffle(Tensor value, int dim=0, bool independent=False, ",
                            kSeedArguments, ") -> Tensor"),
                   TORCHRAND_KERNEL(shuffle));
  define_composite(library,
                   c10::str("shuffle_run(Tensor value, int dim, bool independent, ",
                            kModuleArguments, ") -> Tensor"),
                   TORCHRAND_KERNEL(shuffle_run));

  define_pure_op(library,
                 "_permutation(Tensor key, SymInt n, SymInt start, SymInt count, SymInt stride, "
                 "int dtype) -> Tensor",
                 TORCHRAND_KERNEL(pure_permutation));
  define_composite(library,
                   c10::str("permutation(SymInt n, SymInt start=0, SymInt? count=None, ",
                            kSeedArguments, ", ", kOutputArguments, ") -> Tensor"),
                   TORCHRAND_KERNEL(permutation));

  const std::string order = "_tensorflow_order(Tensor key, SymInt n) -> Tensor";
  library.def(order.c_str(), {at::Tag::cudagraph_unsafe});
  implement_everywhere(library, order, TORCHRAND_KERNEL(pure_tensorflow_order));
  define_composite(
      library, c10::str("tensorflow_shuffle_run(Tensor value, ", kModuleArguments, ") -> Tensor"),
      TORCHRAND_KERNEL(tensorflow_shuffle_run));
}

}  // namespace torchrand
