// From a call's seeds, generator or module position to its keys.
#pragma once

#include "torch/devices.h"
#include "torch/streams.h"

namespace torchrand {

struct Seeds {
  const char* op;
  SymInt seed = 0, seed2 = 0;
  std::optional<SymInt> step = {};
  // Each is 0-d or has a value for each row, and is added to its number.
  Tensor seed_tensor = {}, seed2_tensor = {}, step_tensor = {};
  std::optional<at::Generator> generator = {};

  // A module's buffer, which takes the place of `step` and grows by `advance`.
  Tensor position = {};
  SymInt advance = 1;
  bool verbatim = false;

  // The rule for a seeded call. A compiler may not know the answer, if a seed comes from NumPy.
  c10::SymBool seededness() const;
  bool is_seeded() const { return TORCH_GUARD_OR_FALSE(seededness()); }

  // How many rows have seeds or steps of their own, if any do.
  std::optional<SymInt> rows() const;

  // `shape` is that of the items that get words, whose dimension 0 is the rows.
  void check(Device device, SymIntArrayRef shape) const;

  // Whether the op may skip the private ops, given that its own tensors are plain.
  bool allows_direct_call(Device device) const;
  // By value where that is possible, which saves an allocation and a launch.
  KeyArray direct_keys(Device device) const;
  // Through the private ops, for tracers and transforms to see.
  Tensor key_tensor(Device device) const;
};

// The key of an unseeded call as torch would draw it: no checkpoint replays the generator.
KeyArray unreplayed_key(const std::optional<at::Generator>& generator, Device device);

}  // namespace torchrand
