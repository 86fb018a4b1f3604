// The ops of a sampler, which all follow from a short description in ops/.
#pragma once

#include "torch/register.h"

namespace torchrand {

struct SamplerSpec {
  const char* name;
  SamplerKernels (*Target::*kernels)(Dtype);
  std::vector<ParameterSpec> parameters;
  unsigned forms = kFunction | kModule;  // of <name>(shape, ...)
  bool has_in_place = true;              // <name>_(tensor, ...)
  bool has_like = false;                 // <name>_like(x, ...)
  bool allows_constant = false;          // from a scale of zero, or equal bounds
  std::optional<ScalarType> default_dtype = {};
  bool tensorflow_counters = false;
};

// Behind the public ops stand the pure `_<name>` and `_<name>_`, which take a key. The spec must
// outlive them.
void define_sampler(const SamplerSpec& spec);

// One that has been defined.
const SamplerSpec& sampler_named(std::string_view name);

// One call of a sampler: everything but its keys and its output.
struct SampleCall {
  // Checks everything but the parameters' values.
  SampleCall(const SamplerSpec& spec, const char* op, Parameters&& parameters, SymIntArrayRef shape,
             ScalarType dtype, Device device, Window window = {});

  void fill(const Tensor& output, const KeyArray& keys);

  // One set for each position of an array with those leading sizes.
  void describe_sets(ParameterSets& sets, const Parameters& readable, IntArrayRef sizes) const;

  const SamplerSpec& spec;
  const char* op;
  Parameters parameters;
  SymIntArrayRef shape;
  ScalarType dtype;
  Device device;
  Window window;
};

}  // namespace torchrand
