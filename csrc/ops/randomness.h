// From a call's seeds, generator or module position to its keys. Making the key is the only impure
// step of any op.
#pragma once

#include "ops/common.h"

namespace torchrand {

inline constexpr const char* kSeedArguments =
    "SymInt seed=0, SymInt seed2=0, SymInt? step=None, Tensor? step_tensor=None, "
    "Generator? generator=None";
inline constexpr const char* kModuleArguments = "Tensor(a!) position, SymInt seed, SymInt seed2";
inline constexpr const char* kOutputArguments =
    "ScalarType? dtype=None, Device? device=None, Device? default_device=None";

// Keys as a kernel takes them: one, or one for each index of the output's leading dimensions.
struct KeyArray {
  Keys keys{};
  c10::DimVector shape;
  Tensor owner;

  KeyArray() = default;
  KeyArray(const char* op, const Tensor& key);
  // Each leading size must be the output's or 1.
  void check_leads(const char* op, c10::IntArrayRef output_shape) const;
};

void check_key(const char* op, const Tensor& key);

// The shape of a key tensor without its last dimension, and then `size`.
c10::SymDimVector shape_per_key(const Tensor& key, const SymInt& size);

struct Randomness {
  const char* op;
  SymInt seed = 0, seed2 = 0;
  std::optional<SymInt> step = {};
  Tensor steps = {};
  std::optional<at::Generator> generator = {};

  // A module's buffer, which takes the place of `step` and grows by `advance`.
  Tensor position = {};
  SymInt advance = 1;
  bool verbatim = false;

  // A compiler may not know which it is, if a seed comes from a tensor or from NumPy.
  c10::SymBool seededness() const;
  bool is_seeded() const { return TORCH_GUARD_OR_FALSE(seededness()); }
  bool is_per_sample() const { return steps.defined() && steps.dim() == 1; }
  bool is_plain() const;

  // `batch` is the output's first size, if it has one that steps can follow.
  void check(Device device, const std::optional<SymInt>& batch) const;

  // Through the private ops, for tracers and transforms to see.
  Tensor key_tensor(Device device) const;
  // By value where that is possible, which saves an allocation and a launch.
  KeyArray direct_keys(Device device) const;
};

// Where a result goes: the given device; else that of its tensors, or of a module that has been
// moved; else the default.
Device choose_device(const char* op, const std::optional<Device>& given,
                     const std::optional<Device>& of_tensors, const Tensor& position,
                     const std::optional<Device>& fallback);

}  // namespace torchrand
