#include "torch/sampler.h"

#include <c10/util/accumulate.h>

#include "torch/compat.h"
#include "torch/gradients.h"
#include "torch/layout.h"
#include "torch/rules.h"

namespace torchrand {
namespace {

// TensorFlow reserves 256 counters for each element that an op instance has given.
SymInt tensorflow_advance(SymIntArrayRef shape) {
  SymInt product = 256;
  for (const SymInt& size : shape) {
    if (product.is_symbolic() || size.is_symbolic()) {
      product = product * size;
    } else {
      product =
          static_cast<int64_t>(static_cast<uint64_t>(product.expect_int()) * size.expect_int());
    }
  }
  return product;
}

bool gives(const SamplerSpec& spec, ScalarType type) {
  const auto dtype = to_dtype(type);
  return dtype && (host_target().*spec.kernels)(*dtype).fill;
}

std::string dtypes_given_by(const SamplerSpec& spec) {
  std::string names;
  for (const ScalarType type : kScalarTypes) {
    if (gives(spec, type)) names = join({names, dtype_name(type)});
  }
  return names;
}

// Makes the checks that can still come before the key, so that a refused call draws nothing.
void check_public(SampleCall& call, const Seeds& seeds) {
  seeds.check(call.device, call.shape);
  check_values(call, /*read_tensors=*/compat::is_unobserved());
}

Tensor call_pure(const SampleCall& call, const Tensor& key) {
  return Op(c10::str("_", call.spec.name))(key, call.shape, call.dtype,
                                           brought_to(call.device, call.parameters));
}

// <name> and <name>_run
Tensor sample_new(const SamplerSpec& spec, const Shape& shape, Parameters&& parameters, Seeds seeds,
                  const Placement& placement) {
  const ScalarType dtype = placement.dtype.value_or(spec.default_dtype.value_or(
      promoted_dtype(parameters).value_or(c10::get_default_dtype_as_scalartype())));
  const Device device =
      placement.choose_device(seeds.op, seeds.position, common_device(parameters));
  SampleCall call(spec, seeds.op, std::move(parameters), shape, dtype, device);
  if (spec.tensorflow_counters) seeds.verbatim = true, seeds.advance = tensorflow_advance(shape);
  const bool is_direct = seeds.allows_direct_call(device) && are_ordinary(call.parameters);
  const std::vector<Tensor> tracked =
      is_direct ? detach_tracked(call.parameters) : std::vector<Tensor>();
  check_public(call, seeds);
  if (!is_direct) return call_pure(call, seeds.key_tensor(device));
  Tensor output = allocate(shape, dtype, device);
  call.fill(output, seeds.direct_keys(device));
  if (!tracked.empty()) attach_zero_gradients(output, tracked);
  return output;
}

// <name>_
Tensor sample_in_place(const SamplerSpec& spec, const Tensor& tensor, Parameters&& parameters,
                       const Seeds& seeds) {
  check_tensor(seeds.op, "tensor", tensor);
  TORCH_CHECK(!(tensor.requires_grad() && c10::GradMode::is_enabled() && tensor.is_leaf()),
              "torchrand.", seeds.op, ": tensor is a leaf Variable that requires grad, which an ",
              "in-place operation cannot overwrite; use torch.no_grad()");
  const Device device = tensor.device();
  SampleCall call(spec, seeds.op, std::move(parameters), tensor.sym_sizes(), tensor.scalar_type(),
                  device);
  if (compat::is_unobserved() && compat::is_ordinary_up_to_sign(tensor))
    check_no_overlap(call, tensor);
  check_public(call, seeds);
  if (seeds.allows_direct_call(device) && are_plain(call.parameters) && compat::is_plain(tensor)) {
    compat::note_overwritten(tensor);
    call.fill(tensor, seeds.direct_keys(device).apart_from(tensor));
    return tensor;
  }
  const Tensor key = seeds.key_tensor(device);
  // torch.func's transforms and lazy negation know how to copy_, but not our mutation.
  if (tensor.is_neg() || compat::is_in_func_transform()) {
    tensor.copy_(call_pure(call, key));
  } else {
    Op(c10::str("_", spec.name, "_"))(tensor, key, brought_to(device, call.parameters));
  }
  return tensor;
}

// <name>_like
Tensor sample_like(const SamplerSpec& spec, const Tensor& x, Parameters&& parameters,
                   const Seeds& seeds) {
  check_tensor(seeds.op, "x", x);
  // vmap may give each row values of its own, for which an empty copy of x would have no room.
  if (!compat::is_in_func_transform())
    return sample_in_place(spec, allocate_like(x), std::move(parameters), seeds);
  return sample_new(spec, Shape(x.sym_sizes()), std::move(parameters), seeds,
                    {x.scalar_type(), x.device(), {}});
}

// _<name>
Tensor sample_new_with_key(const SamplerSpec& spec, const char* op, const Tensor& key,
                           const Shape& shape, ScalarType dtype, Parameters&& parameters,
                           Window window) {
  check_key(op, key);
  SampleCall call(spec, op, std::move(parameters), shape, dtype, key.device(), std::move(window));
  check_values(call, /*read_tensors=*/!key.is_meta());
  Tensor output = allocate(shape, dtype, key.device());
  if (!key.is_meta()) call.fill(output, {op, key});
  return output;
}

// _<name>_
void sample_in_place_with_key(const SamplerSpec& spec, const char* op, const Tensor& tensor,
                              const Tensor& key, Parameters&& parameters, Window window) {
  check_tensor(op, "tensor", tensor);
  TORCHRAND_REQUIRE(op, !tensor.is_neg(), "tensor cannot be a lazily negated view");
  check_key_beside(op, key, "tensor", tensor);
  SampleCall call(spec, op, std::move(parameters), tensor.sym_sizes(), tensor.scalar_type(),
                  key.device(), std::move(window));
  check_values(call, /*read_tensors=*/!key.is_meta());
  if (tensor.is_meta()) return;
  check_no_overlap(call, tensor);
  compat::note_overwritten(tensor);
  call.fill(tensor, KeyArray(op, key).apart_from(tensor));
}

std::vector<const SamplerSpec*>& samplers() {
  static std::vector<const SamplerSpec*> defined;
  return defined;
}

std::vector<std::string> sampler_names() {
  std::vector<std::string> names;
  for (const SamplerSpec* spec : samplers()) names.push_back(spec->name);
  return names;
}

}  // namespace

SampleCall::SampleCall(const SamplerSpec& spec, const char* op, Parameters&& given,
                       SymIntArrayRef shape, ScalarType dtype, Device device, Window given_window)
    : spec(spec),
      op(op),
      parameters(std::move(given)),
      shape(shape),
      dtype(dtype),
      device(device),
      window(std::move(given_window)) {
  TORCHRAND_REQUIRE_TYPE(op, gives(spec, dtype), "dtype=", dtype_name(dtype), " is not one of ",
                         dtypes_given_by(spec));
  check_shape(op, "shape", shape, c10::elementSize(dtype));
  window.check_holds(op, shape);
  for (size_t k = 0; k < parameters.size(); ++k) {
    parameters[k].check(op, spec.parameters[k], window.whole(shape), dtype, device);
  }
}

void SampleCall::describe_sets(ParameterSets& sets, const Parameters& readable,
                               IntArrayRef sizes) const {
  sets.count = c10::multiply_integers(sizes);
  sets.dtype = *to_dtype(dtype);
  // No integer lies between equal bounds, which matters only if one is asked for.
  const auto may_be_empty = [](const SymInt& size) { return size.maybe_as_int().value_or(0) == 0; };
  sets.allows_constant = at::isFloatingType(dtype)
                             ? spec.allows_constant
                             : std::ranges::any_of(window.whole(shape), may_be_empty);
  for (size_t k = 0; k < readable.size(); ++k) {
    c10::DimVector strides;
    int64_t first = 0;
    for (size_t dim = 0; readable[k].tensor.defined() && dim < shape.size(); ++dim) {
      strides.push_back(readable[k].stride_along(dim));
      first += window.offset(dim) * strides.back();
    }
    readable[k].describe(sets.parameter[k], spec.parameters[k].role, sizes, strides, first);
  }
}

void SampleCall::fill(const Tensor& output, const KeyArray& keys) {
  check_keys_lead(op, keys, window.whole(shape));
  if (output.numel() == 0) return;
  for (Parameter& parameter : parameters) parameter.bring_for_kernel(device);

  const IntArrayRef sizes = output.sizes();
  SampleJob job;
  job.count = output.numel();
  job.output = output.mutable_data_ptr();
  make_walk(job.output_walk, sizes, output.strides());
  describe_streams(job.streams, keys, sizes, window);
  size_t set_rank = sizes.size();
  while (set_rank > 0 && !any_varies_along(parameters, set_rank - 1)) --set_rank;
  describe_sets(job.sets, parameters, sizes.slice(0, set_rank));
  job.set_length = job.count / job.sets.count;

  const Launcher launcher(device);
  (launcher.target->*spec.kernels)(job.sets.dtype).fill(job, launcher.queue);
}

void define_sampler(const SamplerSpec& spec) {
  const std::string name = samplers().emplace_back(&spec)->name;
  const std::string parameters = parameters_schema(spec.parameters);
  define_public_op(
      {name, join({"SymInt[] shape", parameters}), kPlacementSchema, "Tensor", spec.forms},
      typed(sample_new, spec));
  define_pure_op("_" + name + "(" +
                     join({"Tensor key, SymInt[] shape, int dtype", parameters, kWindowSchema}) +
                     ") -> Tensor",
                 typed(sample_new_with_key, spec), zero_gradients);
  if (spec.has_like)
    define_public_op({name + "_like", join({"Tensor x", parameters})}, typed(sample_like, spec));
  if (!spec.has_in_place) return;
  define_public_op({name + "_", join({"Tensor(a!) tensor", parameters}), "", "Tensor(a!)"},
                   typed(sample_in_place, spec));
  define_pure_op("_" + name + "_(" +
                     join({"Tensor(a!) tensor, Tensor key", parameters, kWindowSchema}) + ") -> ()",
                 typed(sample_in_place_with_key, spec), zero_gradients_in_place);
}

const SamplerSpec& sampler_named(std::string_view name) {
  return **std::ranges::find(samplers(), name, &SamplerSpec::name);
}

TORCHRAND_DEFINE_OPS {
  define_query("_samplers() -> str[]", [](Arguments&) { return sampler_names(); });
}

}  // namespace torchrand
