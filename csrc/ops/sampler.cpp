// The ops of every sampler. Their schemas differ only in their parameters, so they are boxed: each
// reads its arguments from the stack in the order of its schema.
#include "ops/sampler.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/where.h>

#include <list>

#include "ops/draw.h"

namespace torchrand {
namespace {

using c10::DispatchKey;
using c10::IValue;
using torch::jit::Stack;

constexpr const char* kWindowArguments = "SymInt[]? logical_shape=None, SymInt[]? offsets=None";

// TensorFlow reserves this many counters for each element that an op instance has given.
constexpr int64_t kTensorFlowCountersPerElement = 256;

class Reader {
 public:
  explicit Reader(c10::ArrayRef<IValue> values) : next_(values.begin()) {}

  Tensor tensor() { return optional<Tensor>().value_or(Tensor()); }
  SymInt integer() { return next_++->toSymInt(); }
  ScalarType dtype() { return next_++->toScalarType(); }

  template <class T>
  std::optional<T> optional() {
    return next_++->toOptional<T>();
  }

  c10::SymDimVector sizes() {
    c10::SymDimVector sizes;
    for (const IValue& size : next_++->toListRef()) sizes.push_back(size.toSymInt());
    return sizes;
  }

  Arguments arguments(const SamplerSpec& spec) {
    Arguments arguments;
    for (size_t k = 0; k < spec.parameters.size(); ++k) {
      Argument& argument = arguments.emplace_back(Argument{optional<c10::Scalar>(), tensor()});
      if (argument.tensor.defined() && argument.tensor.is_neg())
        argument.tensor = argument.tensor.resolve_neg();
    }
    return arguments;
  }

  Randomness seeds(const char* op) {
    return {op, integer(), integer(), optional<SymInt>(), tensor(), optional<at::Generator>()};
  }

  Randomness module(const char* op) {
    const Tensor position = tensor();
    return {.op = op, .seed = integer(), .seed2 = integer(), .position = position};
  }

  std::optional<Window> window(const char* op) {
    TORCHRAND_REQUIRE(op, next_[0].isNone() == next_[1].isNone(),
                      "logical_shape and offsets must be given together");
    if (next_->isNone()) return std::nullopt;
    return Window{sizes(), sizes()};
  }

 private:
  const IValue* next_;
};

// One sampler's ops. Each member function is a kernel, and returns None where its op returns
// nothing.
class Ops {
 public:
  explicit Ops(SamplerSpec spec);
  const char* name() const { return spec_.name; }

 private:
  using Kernel = IValue (Ops::*)(c10::ArrayRef<IValue>) const;

  IValue factory(c10::ArrayRef<IValue> values) const { return create(values, false); }
  IValue module_run(c10::ArrayRef<IValue> values) const { return create(values, true); }

  IValue create(c10::ArrayRef<IValue> values, bool is_module) const {
    const char* const op = spec_.name;
    Reader reader(values);
    const c10::SymDimVector shape = reader.sizes();
    Arguments arguments = reader.arguments(spec_);
    Randomness randomness = is_module ? reader.module(op) : reader.seeds(op);

    std::optional<ScalarType> promoted;
    std::optional<Device> of_tensors;
    for (const auto& [number, tensor] : arguments) {
      if (number || !tensor.defined()) continue;
      const ScalarType type = tensor.scalar_type();
      if (tensor.is_floating_point() && tensor.itemsize() > 1) {
        promoted = c10::promoteTypes(promoted.value_or(type), type);
      }
      if (!of_tensors || of_tensors->is_cpu()) of_tensors = tensor.device();
    }
    const ScalarType dtype = reader.optional<ScalarType>().value_or(
        promoted.value_or(c10::get_default_dtype_as_scalartype()));
    const auto given = reader.optional<Device>(), fallback = reader.optional<Device>();
    const Device device = choose_device(op, given, of_tensors, randomness.position, fallback);

    const Draw draw(spec_, op, std::move(arguments), shape, dtype, device);
    const bool direct = check_public(draw, randomness, device) && !device.is_meta();
    if (spec_.tensorflow_counters) {
      randomness.verbatim = true;
      randomness.advance = kTensorFlowCountersPerElement;
      for (const SymInt& size : shape) {
        randomness.advance = wrapping_product(randomness.advance, size);
      }
    }
    if (!direct) return call_pure(randomness.key_tensor(device), shape, dtype, draw.arguments());
    Tensor output = allocate(shape, dtype, device);
    draw.fill(output, randomness.direct_keys(device));
    return output;
  }

  IValue in_place(c10::ArrayRef<IValue> values) const {
    const char* const op = in_place_name_.c_str();
    Reader reader(values);
    const Tensor target = reader.tensor();
    check_tensor(op, "tensor", target);
    TORCH_CHECK(!(target.requires_grad() && c10::GradMode::is_enabled() && target.is_leaf()),
                "torchrand.", op, ": tensor is a leaf Variable that requires grad, which an ",
                "in-place operation cannot overwrite; use torch.no_grad()");
    const Device device = target.device();
    Draw draw(spec_, op, reader.arguments(spec_), target.sym_sizes(), target.scalar_type(), device);
    const Randomness randomness = reader.seeds(op);
    if (is_unobserved() && is_ordinary(target)) draw.check_target(target);
    if (check_public(draw, randomness, device) && is_plain(target)) {
      target.unsafeGetTensorImpl()->bump_version();
      draw.fill(target, randomness.direct_keys(device));
      return target;
    }
    const Tensor key = randomness.key_tensor(device);
    // torch.func's transforms and lazy negation know how to copy_, but not our mutation.
    if (target.is_neg() ||
        c10::impl::tls_is_dispatch_key_included(DispatchKey::FuncTorchDynamicLayerBackMode)) {
      target.copy_(call_pure(key, target.sym_sizes(), target.scalar_type(), draw.arguments()));
    } else {
      call(*pure_in_place_, {target, key}, draw.arguments(), device);
    }
    return target;
  }

  // Makes every check that can come before the key, so that a refused call draws nothing.
  // Returns whether the kernel can be called directly.
  static bool check_public(const Draw& draw, const Randomness& randomness, Device device) {
    const SymIntArrayRef shape = draw.logical_shape();
    randomness.check(device, shape.empty() ? std::nullopt : std::optional(shape[0]));
    draw.check_values(/*read_tensors=*/is_unobserved());
    return randomness.is_plain() && std::ranges::all_of(draw.arguments(), [](const Argument& a) {
             return is_plain(a.tensor);
           });
  }

  static SymInt wrapping_product(const SymInt& a, const SymInt& b) {
    if (a.is_symbolic() || b.is_symbolic()) return a * b;
    return static_cast<int64_t>(static_cast<uint64_t>(a.expect_int()) * b.expect_int());
  }

  IValue call(const c10::OperatorHandle& op, Stack stack, const Arguments& arguments,
              Device device) const {
    for (size_t k = 0; k < arguments.size(); ++k) {
      const auto& [number, tensor] = arguments[k];
      if (tensor.defined()) {
        // Even a 0-d one, whose value a CUDA graph would otherwise keep from its capture.
        stack.insert(stack.end(), {IValue(), bring_to(device, tensor)});
      } else {
        // AOTInductor cannot read an infinite Scalar back, so such a bound is left to its default.
        const bool unbounded = !number->isSymbolic() && std::isinf(number->toDouble());
        stack.insert(stack.end(), {unbounded ? IValue() : IValue(*number), IValue()});
      }
    }
    stack.resize(op.schema().arguments().size());  // no window
    return call(op, std::move(stack));
  }

  static IValue call(const c10::OperatorHandle& op, Stack stack) {
    op.callBoxed(stack);
    return stack.empty() ? IValue() : std::move(stack.back());
  }

  Tensor call_pure(const Tensor& key, SymIntArrayRef shape, ScalarType dtype,
                   const Arguments& arguments) const {
    return call(*pure_, {key, shape, dtype}, arguments, key.device()).toTensor();
  }

  Draw checked_draw(const char* op, Reader& reader, const Tensor& key, SymIntArrayRef shape,
                    ScalarType dtype) const {
    check_key(op, key);
    Arguments arguments = reader.arguments(spec_);  // they come before the window
    Draw draw(spec_, op, std::move(arguments), shape, dtype, key.device(), reader.window(op));
    draw.check_values(/*read_tensors=*/!key.is_meta());
    return draw;
  }

  IValue pure(c10::ArrayRef<IValue> values) const {
    Reader reader(values);
    const Tensor key = reader.tensor();
    const c10::SymDimVector shape = reader.sizes();
    const ScalarType dtype = reader.dtype();
    const Draw draw = checked_draw(spec_.name, reader, key, shape, dtype);
    Tensor output = allocate(shape, dtype, key.device());
    if (!key.is_meta()) draw.fill(output, {spec_.name, key});
    return output;
  }

  IValue pure_in_place(c10::ArrayRef<IValue> values) const {
    const char* const op = in_place_name_.c_str();
    Reader reader(values);
    const Tensor target = reader.tensor(), key = reader.tensor();
    check_tensor(op, "tensor", target);
    TORCHRAND_REQUIRE(op, !target.is_neg(), "tensor cannot be a lazily negated view");
    Draw draw = checked_draw(op, reader, key, target.sym_sizes(), target.scalar_type());
    TORCHRAND_REQUIRE(op, key.device() == target.device(), "key is on device=", key.device(),
                      " but tensor is on ", target.device());
    if (target.is_meta()) return {};
    draw.check_target(target);
    target.unsafeGetTensorImpl()->bump_version();
    draw.fill(target, {op, key.is_alias_of(target) ? key.clone() : key});
    return {};
  }

  static bool is_tracked(const IValue& value) {
    return value.isTensor() && tracks_gradient(value.toTensor());
  }

  static IValue call_below_autograd(const c10::OperatorHandle& op, Stack stack) {
    const at::AutoDispatchBelowADInplaceOrView below;
    return call(op, std::move(stack));
  }

  // Built from ATen ops, so that backward, forward mode and torch.func all follow. Unlike a product
  // with zero, where() gives a zero gradient to an infinite parameter too.
  IValue pure_autograd(c10::ArrayRef<IValue> values) const {
    Stack detached = values.vec();
    for (IValue& value : detached) {
      if (is_tracked(value)) value = value.toTensor().detach();
    }
    Tensor sample = call_below_autograd(*pure_, std::move(detached)).toTensor();
    for (const IValue& value : values) {
      if (!is_tracked(value) || !sample.is_floating_point()) continue;
      const Tensor always = at::ones({}, sample.options().dtype(at::kBool));
      sample = at::where(always, sample, value.toTensor().sum().to(sample.options()));
    }
    return sample;
  }

  IValue pure_in_place_autograd(c10::ArrayRef<IValue> values) const {
    if (std::ranges::none_of(values, is_tracked)) {
      return call_below_autograd(*pure_in_place_, values.vec());
    }
    const Tensor target = values[0].toTensor();
    Stack stack{values[1], target.sym_sizes(), target.scalar_type()};
    stack.insert(stack.end(), values.begin() + 2, values.end());
    target.copy_(call(*pure_, std::move(stack)).toTensor());
    return {};
  }

  struct Boxed final : c10::OperatorKernel {
    Boxed(const Ops& owner, Kernel member) : ops(owner), kernel(member) {}

    void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, Stack* stack) {
      const size_t count = op.schema().arguments().size();
      IValue result = (ops.*kernel)(torch::jit::last(*stack, count));
      torch::jit::drop(*stack, count);
      if (!result.isNone()) stack->push_back(std::move(result));
    }

    const Ops& ops;
    Kernel kernel;
  };

  std::function<torch::CppFunction()> boxed(Kernel kernel) const {
    return [this, kernel] {
      return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Boxed>(*this, kernel));
    };
  }

  c10::OperatorHandle define_pure(const std::string& schema, Kernel kernel, Kernel autograd) {
    define_pure_op(library_, schema, boxed(kernel), boxed(autograd)());
    const std::string name = "torchrand::" + schema.substr(0, schema.find('('));
    return c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), "");
  }

  const SamplerSpec spec_;
  const std::string in_place_name_;
  torch::Library library_{torch::Library::FRAGMENT, "torchrand", std::nullopt, __FILE__, __LINE__};
  std::optional<c10::OperatorHandle> pure_, pure_in_place_;
};

Ops::Ops(SamplerSpec spec) : spec_(std::move(spec)), in_place_name_(c10::str(spec_.name, "_")) {
  const std::string name = spec_.name;
  std::string required, optional;
  for (const ParameterSpec& parameter : spec_.parameters) {
    required += c10::str("Scalar? ", parameter.name, ", Tensor? ", parameter.name, "_tensor, ");
    optional +=
        c10::str("Scalar? ", parameter.name, "=None, Tensor? ", parameter.name, "_tensor=None, ");
  }

  pure_ = define_pure(c10::str("_", name, "(Tensor key, SymInt[] shape, int dtype, ", optional,
                               kWindowArguments, ") -> Tensor"),
                      &Ops::pure, &Ops::pure_autograd);
  if (spec_.forms & kFactory) {
    define_composite(library_,
                     c10::str(name, "(SymInt[] shape, ", optional, kSeedArguments, ", ",
                              kOutputArguments, ") -> Tensor"),
                     boxed(&Ops::factory));
  }
  if (spec_.forms & kModule) {
    define_composite(library_,
                     c10::str(name, "_run(SymInt[] shape, ", required, kModuleArguments, ", ",
                              kOutputArguments, ") -> Tensor"),
                     boxed(&Ops::module_run));
  }
  if (spec_.forms & kInPlace) {
    const auto with_key = c10::str("_", name, "_(Tensor(a!) tensor, Tensor key, ", optional,
                                   kWindowArguments, ") -> ()");
    pure_in_place_ = define_pure(with_key, &Ops::pure_in_place, &Ops::pure_in_place_autograd);
    const auto with_seeds =
        c10::str(name, "_(Tensor(a!) tensor, ", optional, kSeedArguments, ") -> Tensor(a!)");
    define_composite(library_, with_seeds, boxed(&Ops::in_place));
  }
}

std::list<Ops>& registered() {
  static std::list<Ops> ops;
  return ops;
}

}  // namespace

SamplerOps::SamplerOps(SamplerSpec spec) { registered().emplace_back(std::move(spec)); }

TORCH_LIBRARY_FRAGMENT(torchrand, library) {
  library.def("_samplers", [] {
    std::vector<std::string> names;
    for (const Ops& ops : registered()) names.push_back(ops.name());
    return names;
  });
}

}  // namespace torchrand
