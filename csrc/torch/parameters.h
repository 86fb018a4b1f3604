// The parameters of a distribution: each a number or a tensor.
#pragma once

#include "torch/streams.h"

namespace torchrand {

struct ParameterSpec {
  const char* name;
  Role role;
  // For when it is not given. A bound that may be infinite must default to that.
  // An integer output has no default upper bound.
  std::optional<double> fallback = {};
};

// A parameter as given. With both set, the tensor carries a Python number through torch.compile,
// and so has no say in the output's dtype or device.
struct Parameter {
  std::optional<c10::Scalar> number;
  Tensor tensor;

  // A 1-D parameter runs along dimension 0; any other has the output's rank, or none.
  int64_t stride_along(size_t dim) const;

  // It goes to the kernel by value, as a number does.
  bool is_one_host_value() const { return tensor.is_cpu() && tensor.numel() == 1; }

  // Checks all but the values, and puts in the default.
  void check(const char* op, const ParameterSpec& spec, SymIntArrayRef shape, ScalarType dtype,
             Device device);

  // Readies it for a kernel on that device.
  void bring_for_kernel(Device device);

  // As a kernel reads it over an array of those sizes. `first` is an offset in elements.
  void describe(Operand& operand, Role role, IntArrayRef sizes, IntArrayRef strides,
                int64_t first = 0) const;
};
using Parameters = c10::SmallVector<Parameter, kMaxParameters>;

bool are_ordinary(const Parameters& parameters);
bool are_plain(const Parameters& parameters);
bool any_varies_along(const Parameters& parameters, size_t dim);

// Returns the tensors that need gradients, and leaves detached ones in their place.
std::vector<Tensor> detach_tracked(Parameters& parameters);

// For a pure op. Even a 0-d tensor moves, since a CUDA graph would keep its value from the capture.
Parameters brought_to(Device device, Parameters parameters);

// What the tensors among them suggest for the output.
std::optional<ScalarType> promoted_dtype(const Parameters& parameters);
std::optional<Device> common_device(const Parameters& parameters);

}  // namespace torchrand
