// Activation checkpointing runs a region twice, and restores only the default generators in
// between. This gives the second run the module positions and explicit keys of the first.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <optional>

namespace torchrand {

// What a call took from a module or a generator: words on the host, or else a tensor.
struct Taken {
  std::array<uint64_t, 3> words{};
  at::Tensor tensor;

  bool is_same_as(const Taken& other) const {
    return words == other.words && !tensor.defined() && !other.tensor.defined();
  }
};

// One call's dealings with the record. Construct it before taking anything.
class Replay {
 public:
  Replay();

  bool is_rerun() const { return pass_ == Pass::Rerun; }
  bool may_be_rerun() const { return pass_ == Pass::First; }
  bool is_needed() const { return pass_ != Pass::Only; }

  // What this call took in the first run, if this is a later one.
  std::optional<Taken> recall();

  // Does nothing unless the call may be rerun.
  void record(const Taken& taken);

  // For a generator that the region itself may restore: whether a first run took that key, and a
  // note that this one did and has not yet taken the next.
  static bool was_taken(const Taken& key);
  static void note_taken(const Taken& key, const Taken& next);

  [[noreturn]] static void refuse(const char* source);

 private:
  enum class Pass { Only, First, PerhapsRerun, Rerun };
  Pass pass_;
};

}  // namespace torchrand
