#include "torch/generators.h"

#include "torch/compat.h"
#include "torch/devices.h"
#include "torch/replay.h"

namespace torchrand {

void check_generator(const char* op, const std::optional<at::Generator>& generator, Device device) {
  if (!generator || device.is_meta()) return;
  const Device source = generator->device();
  TORCHRAND_REQUIRE(op, source.is_cpu() || source.type() == device.type(), "generator is on ",
                    source, " but the output is on ", device);
  TORCHRAND_REQUIRE(
      op, !(source.is_cpu() && compat::is_unobserved() && is_capturing(device)),
      "generator is on cpu, so every replay of this CUDA graph would repeat one draw");
}

// Checkpointing restores the default generators itself, but no other.
KeyJob fresh_key_job(const std::optional<at::Generator>& generator, Device device) {
  const Launcher refuses_other_devices(device);
  if (!generator) return compat::take_from_generator(generator, device);
  Replay replay;
  if (!replay.is_needed() || is_capturing(device)) {
    if (replay.is_rerun()) Replay::refuse("a generator in a CUDA graph");
    return compat::take_from_generator(generator, device);
  }
  const auto take = [&](const at::Generator& source) {
    const KeyJob job = compat::take_from_generator(source, device);
    return Taken{{job.seed.number, job.seed2.number, job.step.number}, {}};
  };
  std::optional<Taken> key = replay.recall();
  if (key || replay.is_rerun()) {
    // A region that makes or restores its own generator expects it to move on again.
    const Taken coming = take(generator->clone());
    if (key ? key->is_same_as(coming) : Replay::was_taken(coming)) key = take(*generator);
    if (!key) Replay::refuse("an explicit generator");
  } else {
    key = take(*generator);
    replay.record(*key);
    if (replay.may_be_rerun()) Replay::note_taken(*key, take(generator->clone()));
  }
  return {{key->words[0]}, {key->words[1]}, {key->words[2]}};
}

}  // namespace torchrand
