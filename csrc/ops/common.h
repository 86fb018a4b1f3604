// Checks, allocation and registration that every op uses.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include "ops/targets.h"

// For checks of values and of types. `op` is the name that the user called.
#define TORCHRAND_REQUIRE(op, condition, ...) \
  TORCH_CHECK_VALUE(condition, "torchrand.", op, ": ", __VA_ARGS__)
#define TORCHRAND_REQUIRE_TYPE(op, condition, ...) \
  TORCH_CHECK_TYPE(condition, "torchrand.", op, ": ", __VA_ARGS__)

namespace torchrand {

using at::Tensor;
using c10::Device;
using c10::ScalarType;
using c10::SymInt;
using c10::SymIntArrayRef;

// As Python spells it: "float32".
std::string dtype_name(ScalarType dtype);

void check_device(const char* op, const char* argument, Device device);
void check_tensor(const char* op, const char* argument, const Tensor& tensor);
void check_int64(const char* op, const char* argument, const Tensor& tensor);
void check_shape(const char* op, const char* argument, SymIntArrayRef shape, int64_t element_bytes);

Tensor allocate(SymIntArrayRef shape, ScalarType dtype, Device device);

// The tensor on that device. In eager mode, a copy to a GPU does not wait for it.
Tensor bring_to(Device device, const Tensor& tensor);

// Makes the device current for as long as it lives, and says what runs there.
class Launcher {
 public:
  explicit Launcher(Device device);
  KeyKernels key_kernels() const;

  Target target;
  Stream stream = nullptr;

 private:
  c10::OptionalDeviceGuard guard_;
};

// While a CUDA graph is being captured, work done on the host would be missing from each replay.
bool is_capturing(Device device);

// An ordinary tensor whose memory holds its values: no subclass, wrapper or lazy negation.
bool is_ordinary(const Tensor& tensor);
bool tracks_gradient(const Tensor& tensor);

// True if no tracer, mode or transform is watching this thread. Public ops can then call kernels
// directly, with the key by value, instead of going through the private ops.
bool is_unobserved();
inline bool is_plain(const Tensor& tensor) {
  return !tensor.defined() || (is_ordinary(tensor) && !tracks_gradient(tensor));
}

// One of our own ops, by way of the dispatcher.
template <class Function>
auto find_op(const char* name) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, "").typed<Function>();
}

// TorchScript would fold or merge the calls of a random op unless its alias analysis is
// conservative; a schema that declares a mutation is safe as it is.
void define(torch::Library& library, const std::string& schema, bool is_random);

// Defines a public op, which makes a key and calls a pure op. `kernel` is called once for each
// dispatch key, since vmap has to look inside before it sees a random op.
void define_composite(torch::Library& library, const std::string& schema,
                      const std::function<torch::CppFunction()>& kernel);

// Gives an op one kernel for every device, meta included. By default it has no gradient.
void implement_everywhere(torch::Library& library, const std::string& schema,
                          const std::function<torch::CppFunction()>& kernel,
                          torch::CppFunction&& autograd = torch::CppFunction::makeFallthrough());

// Likewise, and defines it as an op that compilers may merge and move. Such ops take a dtype as
// `int`: in torch 2.11, AOTInductor silently passes the wrong ScalarType to custom ops.
void define_pure_op(torch::Library& library, const std::string& schema,
                    const std::function<torch::CppFunction()>& kernel,
                    torch::CppFunction&& autograd = torch::CppFunction::makeFallthrough());

void implement(torch::Library& library, const std::string& schema, c10::DispatchKey key,
               torch::CppFunction&& kernel);

}  // namespace torchrand

#define TORCHRAND_KERNEL(function) [] { return torch::CppFunction(TORCH_FN(function)); }
