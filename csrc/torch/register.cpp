#include "torch/register.h"

#include <torch/library.h>

namespace torchrand {
namespace {

using c10::DispatchKey;

torch::Library& library() {
  static torch::Library only(torch::Library::DEF, "torchrand", std::nullopt, __FILE__, __LINE__);
  return only;
}

std::string name_in(const std::string& schema) { return schema.substr(0, schema.find('(')); }

bool mutates(const std::string& schema) { return schema.find('!') != std::string::npos; }

class BoxedKernel final : public c10::OperatorKernel {
 public:
  BoxedKernel(const std::string& schema, Kernel kernel)
      : op_(name_in(schema)), kernel_(std::move(kernel)) {
    if (op_.starts_with('_')) op_.erase(0, 1);
    if (op_.ends_with("_run")) op_.resize(op_.size() - 4);
    for (size_t at = 0; (at = schema.find("Scalar? ", at + 1)) != schema.npos;) ++parameter_count_;
  }

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, Stack* stack) {
    const size_t count = op.schema().arguments().size();
    Arguments arguments(op_.c_str(), op, parameter_count_, torch::jit::last(*stack, count));
    IValue result = kernel_(arguments);
    torch::jit::drop(*stack, count);
    if (!result.isNone()) stack->push_back(std::move(result));
  }

 private:
  std::string op_;
  Kernel kernel_;
  int parameter_count_ = 0;
};

// Without a kernel, the call falls through to the next key.
void implement(const std::string& schema, std::initializer_list<DispatchKey> keys,
               const Kernel& kernel) {
  using torch::CppFunction;
  for (const DispatchKey key : keys) {
    CppFunction function =
        kernel ? CppFunction::makeFromBoxedFunctor(std::make_unique<BoxedKernel>(schema, kernel))
               : CppFunction::makeFallthrough();
    library().impl(name_in(schema).c_str(), torch::dispatch(key, std::move(function)));
  }
}

void define(const std::string& schema, const std::vector<at::Tag>& tags) {
  // TorchScript would fold or merge the calls of a random op unless its alias analysis is
  // conservative. A schema that declares a mutation is safe as it is.
  const bool is_random = std::ranges::count(tags, at::Tag::nondeterministic_seeded) > 0;
  const auto analysis = is_random && !mutates(schema) ? c10::AliasAnalysisKind::CONSERVATIVE
                                                      : c10::AliasAnalysisKind::FROM_SCHEMA;
  library().def(torch::schema(schema.c_str(), analysis), tags);
  // torch's fallbacks for lazy views assume that an op returns what it mutates.
  if (mutates(schema)) implement(schema, {DispatchKey::Negative, DispatchKey::Conjugate}, {});
}

void define_composite(const std::string& schema, const Kernel& kernel) {
  define(schema, {at::Tag::nondeterministic_seeded});
  // vmap has to look inside before it sees a random op.
  implement(schema,
            {DispatchKey::CompositeImplicitAutograd, DispatchKey::FuncTorchVmapMode,
             DispatchKey::FuncTorchBatchedDecomposition},
            kernel);
  if (mutates(schema)) implement(schema, {DispatchKey::Functionalize}, kernel);
}

std::string without_defaults(std::string arguments) {
  for (size_t at; (at = arguments.find('=')) != arguments.npos;) {
    arguments.erase(at, arguments.find(',', at) - at);
  }
  return arguments;
}

}  // namespace

void define_public_op(const PublicOp& op, const Kernel& kernel) {
  if (op.forms & kFunction) {
    const auto arguments =
        join({op.before_seeds, kSeedsSchema, op.after_seeds, kSeedTensorsSchema});
    define_composite(op.name + "(" + arguments + ") -> " + op.result, kernel);
  }
  if (op.forms & kModule) {
    const auto arguments =
        join({without_defaults(op.before_seeds), kModuleSeedsSchema, op.after_seeds});
    define_composite(op.name + "_run(" + arguments + ") -> " + op.result, kernel);
  }
}

void define_pure_op(const std::string& schema, const Kernel& kernel, const Kernel& autograd,
                    const std::vector<at::Tag>& tags) {
  define(schema, tags);
  implement(schema, {DispatchKey::CompositeExplicitAutograd, DispatchKey::Meta}, kernel);
  implement(schema, {DispatchKey::Autograd}, autograd);
}

void define_query(const std::string& schema, const Kernel& kernel) {
  define(schema, {});
  implement(schema, {DispatchKey::CompositeImplicitAutograd}, kernel);
}

std::string join(std::initializer_list<std::string_view> parts) {
  std::string text;
  for (const std::string_view part : parts) {
    if (!part.empty()) text.append(text.empty() ? "" : ", ").append(part);
  }
  return text;
}

}  // namespace torchrand
