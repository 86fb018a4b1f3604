// Between the dispatcher's stack and typed arguments. Groups of arguments that many ops share are
// structs, and this is the one place that knows their text and order in a schema.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "torch/parameters.h"
#include "torch/seeds.h"

namespace torchrand {

using c10::IValue;
using torch::jit::Stack;

// A kernel's view of one call.
class Arguments {
 public:
  Arguments(const char* op_name, const c10::OperatorHandle& op_handle, int parameter_count,
            c10::ArrayRef<IValue> all)
      : op(op_name),
        handle(op_handle),
        values(all),
        parameter_count_(parameter_count),
        next_(all.begin()) {}

  const char* const op;  // as the user knows it: "uniform" for _uniform and uniform_run too
  const c10::OperatorHandle& handle;
  const c10::ArrayRef<IValue> values;

  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }

  // Each takes the next argument, or group of arguments, of the schema.
  void read(const char*& name) { name = op; }
  void read(Tensor& tensor);  // None is an undefined tensor
  void read(Shape& shape);
  void read(Parameters& parameters);
  void read(Seeds& seeds);
  void read(Placement& placement);
  void read(Window& window);
  void read(std::optional<std::vector<int64_t>>& list) {
    if (const IValue& value = *next_++; !value.isNone()) list = value.toIntVector();
  }

  template <class T>
  void read(T& value) {
    value = next_++->to<T>();
  }

 private:
  const int parameter_count_;
  const IValue* next_;
};

// The text of each group.
std::string parameters_schema(const std::vector<ParameterSpec>& parameters);
extern const char *const kSeedsSchema, *const kModuleSeedsSchema, *const kPlacementSchema,
                                                                      *const kWindowSchema;
// Part of Seeds too, but last in a schema, since saved programs have fixed the order of the rest.
extern const char* const kSeedTensorsSchema;

// Returns None where its op returns nothing.
using Kernel = std::function<IValue(Arguments&)>;

namespace detail {

template <class... Types, class Function>
IValue call_with(Arguments& arguments, Function function) {
  std::tuple<std::decay_t<Types>...> values;
  std::apply([&](auto&... value) { (arguments.read(value), ...); }, values);
  if constexpr (std::is_void_v<decltype(std::apply(function, std::move(values)))>) {
    return std::apply(function, std::move(values)), IValue();
  } else {
    return std::apply(function, std::move(values));
  }
}

}  // namespace detail

// A kernel from a function whose parameters follow the schema. A `const char*` gets the op's name.
template <class Result, class... Types>
Kernel typed(Result (*function)(Types...)) {
  return
      [function](Arguments& arguments) { return detail::call_with<Types...>(arguments, function); };
}

// Likewise, for a function that several ops share.
template <class Result, class First, class... Types>
Kernel typed(Result (*function)(const First&, Types...), const First& first) {
  return [function, &first](Arguments& arguments) {
    return detail::call_with<Types...>(arguments, std::bind_front(function, std::cref(first)));
  };
}

// One of our own ops, called through the dispatcher so that tracers and transforms see it.
class Op {
 public:
  explicit Op(const std::string& name);
  explicit Op(const c10::OperatorHandle& handle) : handle_(handle) {}

  // Arguments that are left out take their defaults.
  IValue call(Stack stack) const;

  template <class... Types>
  Tensor operator()(const Types&... values) const {
    Stack stack;
    (push(stack, values), ...);
    const IValue result = call(std::move(stack));
    return result.isNone() ? Tensor() : result.toTensor();
  }

 private:
  static void push(Stack& stack, const Tensor& tensor);
  static void push(Stack& stack, const Shape& shape) { stack.emplace_back(SymIntArrayRef(shape)); }
  static void push(Stack& stack, const Parameters& parameters);

  template <class T>
  static void push(Stack& stack, const T& value) {
    stack.emplace_back(value);
  }

  c10::OperatorHandle handle_;
};

}  // namespace torchrand
