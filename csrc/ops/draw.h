// One call of a sampler: checks its arguments and turns them into a kernel's job.
#pragma once

#include "ops/randomness.h"
#include "ops/sampler.h"

namespace torchrand {

// A parameter as given. With both set, the tensor carries a Python number through torch.compile,
// and so has no say in the output's dtype or device.
struct Argument {
  std::optional<c10::Scalar> number;
  Tensor tensor;
};
using Arguments = c10::SmallVector<Argument, kMaxParameters>;

// The output as a box within a larger logical tensor. Parameters and keys are the whole tensor's.
struct Window {
  c10::SymDimVector logical_shape, offsets;
};

class Draw {
 public:
  // Checks everything but the parameters' values. `op` is the name to report.
  Draw(const SamplerSpec& spec, const char* op, Arguments arguments, SymIntArrayRef shape,
       ScalarType dtype, Device device, std::optional<Window> window = {});

  // Checks numbers and, with `read_tensors`, ordinary CPU tensors. CUDA kernels check the rest.
  void check_values(bool read_tensors) const;

  // Refuses an in-place target whose elements overlap each other or a parameter.
  void check_target(const Tensor& target);

  void fill(const Tensor& output, const KeyArray& keys) const;

  const Arguments& arguments() const { return arguments_; }
  SymIntArrayRef logical_shape() const { return window_ ? window_->logical_shape : shape_; }

 private:
  void check_argument(const ParameterSpec& parameter, Argument& argument) const;
  void describe_sets(ParameterSets& sets, const Arguments& arguments, c10::IntArrayRef sizes) const;
  [[noreturn]] void report(const Violation& violation, const ParameterSets& sets,
                           const Arguments& checked, c10::IntArrayRef sizes) const;

  const SamplerSpec& spec_;
  const char* op_;
  Arguments arguments_;
  c10::SymDimVector shape_;
  ScalarType scalar_type_;
  Dtype dtype_;
  Device device_;
  std::optional<Window> window_;
};

}  // namespace torchrand
