#include "torch/schema.h"

#include "torch/position.h"

namespace torchrand {

std::string parameters_schema(const std::vector<ParameterSpec>& parameters) {
  std::string text;
  for (const auto& [name, role, fallback] : parameters) {
    text += c10::str(text.empty() ? "" : ", ", "Scalar? ", name, "=None, Tensor? ", name,
                     "_tensor=None");
  }
  return text;
}

void Arguments::read(Parameters& parameters) {
  for (int k = 0; k < parameter_count_; ++k) {
    Parameter& parameter = parameters.emplace_back();
    read(parameter.number), read(parameter.tensor);
    if (parameter.tensor.defined() && parameter.tensor.is_neg()) {
      parameter.tensor = parameter.tensor.resolve_neg();
    }
  }
}

void Op::push(Stack& stack, const Parameters& parameters) {
  for (const auto& [number, tensor] : parameters) {
    // AOTInductor cannot read an infinite Scalar back, so such a bound is left to its default.
    const bool is_number =
        !tensor.defined() && (number->isSymbolic() || !std::isinf(number->toDouble()));
    stack.push_back(is_number ? IValue(*number) : IValue());
    push(stack, tensor);
  }
}

const char* const kSeedsSchema =
    "SymInt seed=0, SymInt seed2=0, SymInt? step=None, Tensor? step_tensor=None, "
    "Generator? generator=None";
const char* const kSeedTensorsSchema = "Tensor? seed_tensor=None, Tensor? seed2_tensor=None";
const char* const kModuleSeedsSchema = "Tensor(a!) position, SymInt seed, SymInt seed2";

void Arguments::read(Seeds& seeds) {
  seeds.op = op;
  const bool is_module = !next_->isInt() && !next_->isSymInt();
  if (is_module) {
    read(seeds.position);
    check_position(op, seeds.position);
  }
  read(seeds.seed), read(seeds.seed2);
  if (is_module) return;
  read(seeds.step), read(seeds.step_tensor), read(seeds.generator);
  if (seeds.generator && !seeds.generator->defined()) seeds.generator.reset();
  const IValue* const resume = std::exchange(next_, values.end() - 2);
  read(seeds.seed_tensor), read(seeds.seed2_tensor);
  next_ = resume;
}

const char* const kPlacementSchema =
    "ScalarType? dtype=None, Device? device=None, Device? default_device=None";

void Arguments::read(Placement& placement) {
  read(placement.dtype), read(placement.device), read(placement.default_device);
}

const char* const kWindowSchema = "SymInt[]? logical_shape=None, SymInt[]? offsets=None";

void Arguments::read(Window& window) {
  TORCHRAND_REQUIRE(op, next_[0].isNone() == next_[1].isNone(),
                    "logical_shape and offsets must be given together");
  window.is_given = !next_->isNone();
  read(window.logical_shape), read(window.offsets);
}

void Arguments::read(Tensor& tensor) {
  if (const IValue& value = *next_++; !value.isNone()) tensor = value.toTensor();
}

void Op::push(Stack& stack, const Tensor& tensor) {
  stack.push_back(tensor.defined() ? IValue(tensor) : IValue());
}

void Arguments::read(Shape& shape) {
  const IValue& value = *next_++;
  if (value.isNone()) return;
  for (const IValue& size : value.toListRef()) shape.push_back(size.toSymInt());
}

Op::Op(const std::string& name)
    : handle_(c10::Dispatcher::singleton().findSchemaOrThrow(("torchrand::" + name).c_str(), "")) {}

IValue Op::call(Stack stack) const {
  const auto& arguments = handle_.schema().arguments();
  while (stack.size() < arguments.size()) stack.push_back(*arguments[stack.size()].default_value());
  handle_.callBoxed(stack);
  return stack.empty() ? IValue() : std::move(stack.back());
}

}  // namespace torchrand
