#include <ATen/ops/zeros_like.h>

#include "torch/compat.h"
#include "torch/gradients.h"
#include "torch/map.h"
#include "torch/rules.h"

namespace torchrand {
namespace {

using Dims = std::optional<std::vector<int64_t>>;

const SamplerSpec kMaskSpec{
    .name = "dropout_mask",
    .kernels = &Target::dropout_mask,
    .parameters = {{"p", Role::Location, 0.5}},
    .forms = 0,
    .has_in_place = false,
};

// The mask as a sampler's output. It has a size of 1 wherever it is shared.
struct Mask {
  Shape shape;
  SampleCall call;

  // The first `keyed_dims` dimensions have keys of their own.
  Mask(const char* op, const Tensor& x, Parameters p, const Dims& mask_dims, int64_t keyed_dims,
       Window window)
      : shape(shape_of(op, x, mask_dims, keyed_dims, window)),
        call(kMaskSpec, op, std::move(p), shape, at::kBool, x.device(), std::move(window)) {}

 private:
  static Shape shape_of(const char* op, const Tensor& x, const Dims& mask_dims, int64_t keyed_dims,
                        Window& window) {
    check_tensor(op, "x", x);
    TORCHRAND_REQUIRE_TYPE(
        op, x.is_floating_point() && x.itemsize() > 1,
        "x must be float16, bfloat16, float32 or float64, got dtype=", dtype_name(x.scalar_type()));
    window.check_holds(op, x.sym_sizes());
    Shape shape(x.sym_sizes());
    if (!mask_dims) return shape;
    std::vector<bool> varies(x.dim() + 1);
    for (const int64_t given : *mask_dims) {
      const int64_t dim = checked_dim(op, "mask_dims", given, x);
      TORCHRAND_REQUIRE(op, !varies[dim], "mask_dims=", IntArrayRef(*mask_dims),
                        " repeats a dimension");
      varies[dim] = true;
    }
    for (int64_t dim = keyed_dims; dim < x.dim(); ++dim) {
      if (varies[dim]) continue;
      shape[dim] = 1;
      if (window.is_given) window.logical_shape[dim] = 1, window.offsets[dim] = 0;
    }
    return shape;
  }
};

// 1 / (1 - p) for each element of x, in float64.
Parameter scale_for(const Parameter& p, const Tensor& x, const Window& window) {
  if (!p.tensor.defined()) return {1 / (1 - p.number->toDouble()), {}};
  Tensor part = p.tensor;
  while (part.dim() < x.dim()) part = part.unsqueeze(-1);
  for (int64_t dim = 0; dim < x.dim(); ++dim) {
    if (part.size(dim) > 1) part = part.narrow(dim, window.offset(dim), x.size(dim));
  }
  return {{}, part.to(at::kDouble).neg().add_(1).reciprocal_()};
}

Tensor drop(const Tensor& given, Mask& mask, const KeyArray& keys) {
  const Tensor x = given.resolve_neg(), output = allocate_like(x);
  SampleCall& call = mask.call;
  check_keys_lead(call.op, keys, call.window.whole(mask.shape));
  if (x.numel() == 0) return output;
  Parameter& p = call.parameters[0];
  if (p.tensor.defined() && p.is_one_host_value()) p = {p.tensor.item(), {}};
  const bool is_whole = SymIntArrayRef(mask.shape) == x.sym_sizes();
  if (is_whole && output.is_contiguous() && !p.tensor.defined()) {
    MapCall{&Target::dropout, {{{}, x}}, p.number->toDouble()}.run(output, keys, call.window);
    return output;
  }
  // Here a mask is made first, in x's layout, and then applied in the order of memory.
  const Tensor kept =
      is_whole ? allocate_like(output, at::kBool) : allocate(mask.shape, at::kBool, x.device());
  call.fill(kept, keys);
  MapCall{&Target::masked_scale, {{{}, x}, {{}, kept}, scale_for(p, x, call.window)}}.run(output);
  return output;
}

Tensor dropout(const Tensor& x, Parameters p, const Dims& mask_dims, const Seeds& seeds) {
  static const Op pure("_dropout");
  Mask mask(seeds.op, x, std::move(p), mask_dims, 0, {});
  const auto is_first = [&](int64_t dim) { return dim == 0 || dim == -x.dim(); };
  TORCHRAND_REQUIRE(seeds.op,
                    !seeds.rows() || !mask_dims || std::ranges::any_of(*mask_dims, is_first),
                    "with a seed or step for each sample, mask_dims=", IntArrayRef(*mask_dims),
                    " must include 0");
  const Device device = x.device();
  seeds.check(device, x.sym_sizes());
  check_values(mask.call, /*read_tensors=*/compat::is_unobserved());
  if (seeds.allows_direct_call(device) && compat::is_plain(x) && are_plain(mask.call.parameters)) {
    return drop(x, mask, seeds.direct_keys(device));
  }
  return pure(x, seeds.key_tensor(device), brought_to(device, mask.call.parameters), mask_dims);
}

Tensor dropout_with_key(const char* op, const Tensor& x, const Tensor& key, Parameters p,
                        const Dims& mask_dims, Window window) {
  check_tensor(op, "x", x);
  check_key_beside(op, key, "x", x);
  Mask mask(op, x, std::move(p), mask_dims, key.dim() - 1, std::move(window));
  check_values(mask.call, /*read_tensors=*/!x.is_meta());
  return x.is_meta() ? allocate_like(x) : drop(x, mask, {op, key});
}

// Dropout is linear in x, so its derivative is the same call on a gradient or a tangent.
Tensor drop_likewise(Stack arguments, const Tensor& change) {
  static const Op pure("_dropout");
  arguments[0] = change;
  return pure.call(std::move(arguments)).toTensor();
}

constexpr Derivatives kDropoutDerivatives{
    .node_name = "TorchrandDropoutBackward",
    .backward =
        [](const Stack& arguments, const Tensor& gradient, const std::vector<bool>& is_needed) {
          std::vector<Tensor> gradients(arguments.size());
          if (is_needed[0]) gradients[0] = drop_likewise(arguments, gradient);
          for (size_t k = 1; k < arguments.size(); ++k) {
            if (is_needed[k]) gradients[k] = at::zeros_like(arguments[k].toTensor());
          }
          return gradients;
        },
    .forward =
        [](const Stack& arguments, const std::vector<Tensor>& tangents) {
          return tangents[0].defined() ? drop_likewise(arguments, tangents[0])
                                       : at::zeros_like(arguments[0].toTensor());
        },
    .unsaved = 0,
};

}  // namespace

TORCHRAND_DEFINE_OPS {
  const std::string settings =
      join({parameters_schema(kMaskSpec.parameters), "int[]? mask_dims=None"});
  define_public_op(
      {.name = "dropout", .before_seeds = "Tensor x, " + settings, .forms = kFunction | kModule},
      typed(dropout));
  define_pure_op(
      "_dropout(" + join({"Tensor x, Tensor key", settings, kWindowSchema}) + ") -> Tensor",
      typed(dropout_with_key), own_gradient(kDropoutDerivatives));
  define_sampler(kMaskSpec);
}

}  // namespace torchrand
