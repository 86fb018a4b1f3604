#include "torch/permuting.h"
#include "torch/register.h"

namespace torchrand {
namespace {

void check_entries(const char* op, const SymInt& n, const SymInt& start,
                   const std::optional<SymInt>& count, const SymInt& stride, ScalarType dtype) {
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

Tensor permutation(SymInt n, SymInt start, std::optional<SymInt> count, const Seeds& seeds,
                   const Placement& placement) {
  static const Op pure("_permutation");
  const Device device = placement.choose_device(seeds.op);
  const ScalarType dtype = placement.dtype.value_or(at::kLong);
  check_entries(seeds.op, n, start, count, 1, dtype);
  Shape shape;
  if (const auto rows = seeds.rows()) shape.push_back(*rows);
  seeds.check(device, shape);
  TORCHRAND_REQUIRE(seeds.op, holds(seeds.seededness() | start.sym_eq(0)), "start=", start,
                    " needs seed, seed2 or step: each unseeded call has an order of its own");
  shape.push_back(count.value_or(n - start));
  if (!seeds.allows_direct_call(device))
    return pure(seeds.key_tensor(device), n, start, shape.back(), 1, dtype);
  Tensor output = allocate(shape, dtype, device);
  write_orders(output, seeds.direct_keys(device), n.expect_int(), start.expect_int());
  return output;
}

// Entries start, start + stride, ... of each key's permutation.
Tensor permutation_with_key(const char* op, const Tensor& key, SymInt n, SymInt start, SymInt count,
                            SymInt stride, ScalarType dtype) {
  check_key(op, key);
  check_entries(op, n, start, count, stride, dtype);
  Tensor output = allocate(shape_per_key(key, count), dtype, key.device());
  if (key.is_meta()) return output;
  write_orders(output, {op, key}, n.expect_int(), start.expect_int(), stride.expect_int());
  return output;
}

}  // namespace

TORCHRAND_DEFINE_OPS {
  define_public_op(
      {"permutation", "SymInt n, SymInt start=0, SymInt? count=None", kPlacementSchema},
      typed(permutation));
  define_pure_op(
      "_permutation(Tensor key, SymInt n, SymInt start, SymInt count, SymInt stride, int dtype) -> "
      "Tensor",
      typed(permutation_with_key));
}

}  // namespace torchrand
