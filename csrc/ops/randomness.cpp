#include "ops/randomness.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>

#include "core/philox.h"
#include "cuda/runtime.h"
#include "ops/position.h"

namespace torchrand {
namespace {

using OptionalTensor = std::optional<Tensor>;
using OptionalGenerator = std::optional<at::Generator>;

void check_generator(const char* op, const OptionalGenerator& generator, Device device) {
  if (!generator || !generator->defined() || device.is_meta()) return;
  TORCHRAND_REQUIRE(op, generator->device().type() == device.type(), "generator is on ",
                    generator->device(), " but the output is on ", device);
}

KeyJob next_key_job(const OptionalGenerator& generator, Device device) {
#ifdef TORCHRAND_WITH_CUDA
  if (device.is_cuda()) return cuda::fresh_key_job(generator, device);
#endif
  const Launcher refuses_other_devices(device);
  auto* source = at::get_generator_or_default<at::CPUGeneratorImpl>(
      generator, at::detail::getDefaultCPUGenerator());
  const std::lock_guard lock(source->mutex_);
  return {source->random64(), source->random64(), 0, nullptr, nullptr, false};
}

// Checkpointing restores the default generators itself, but no other.
KeyJob fresh_key_job(const OptionalGenerator& generator, Device device) {
  if (!generator || !generator->defined()) return next_key_job(generator, device);
  Replay replay;
  if (!replay.is_needed() || is_capturing(device)) {
    if (replay.is_rerun()) Replay::refuse("a generator in a CUDA graph");
    return next_key_job(generator, device);
  }
  const auto take = [&](const at::Generator& source) {
    const KeyJob job = next_key_job(source, device);
    return Taken{{job.seed, job.seed2, job.step}, {}};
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
  return {key->words[0], key->words[1], key->words[2], nullptr, nullptr, false};
}

Tensor write_keys(const KeyJob& job, SymIntArrayRef leading, Device device) {
  c10::SymDimVector shape(leading.begin(), leading.end());
  shape.push_back(kKeyWords);
  Tensor keys = allocate(shape, at::kLong, device);
  if (!device.is_meta() && keys.numel() > 0) {
    const Launcher launcher(device);
    launcher.key_kernels().make(job, keys.numel() / kKeyWords,
                                static_cast<Key*>(keys.mutable_data_ptr()), launcher.stream);
  }
  return keys;
}

Tensor as_steps(const Tensor& steps, Device device) {
  return bring_to(device, steps.scalar_type() == at::kLong ? steps : steps.to(at::kLong));
}

Tensor keys_for_steps(KeyJob job, const Tensor& steps, Device device) {
  const Tensor dense = as_steps(steps, device).contiguous();
  job.more_step = dense.const_data_ptr<int64_t>();
  return write_keys(job, steps.sym_sizes(), device);
}

Tensor make_key(const Tensor& like, SymInt seed, SymInt seed2, SymInt step,
                const OptionalTensor& steps, bool verbatim) {
  check_tensor("_make_key", "like", like);
  const bool has_steps = steps && steps->defined();
  if (has_steps) check_int64("_make_key", "steps", *steps);
  if (like.is_meta()) {
    return write_keys({}, has_steps ? steps->sym_sizes() : SymIntArrayRef(), like.device());
  }
  const auto bits = [](const SymInt& value) { return static_cast<uint64_t>(value.expect_int()); };
  const KeyJob job{bits(seed), bits(seed2), bits(step), nullptr, nullptr, verbatim};
  return has_steps ? keys_for_steps(job, *steps, like.device())
                   : write_keys(job, {}, like.device());
}

// `like` gives the device. It is a new tensor for every call, so compilers cannot merge two draws.
// The seeds are zero, unless they were unknown to the compiler.
Tensor draw_key(const Tensor& like, OptionalGenerator generator, SymInt seed, SymInt seed2) {
  check_tensor("_draw_key", "like", like);
  check_generator("_draw_key", generator, like.device());
  if (like.is_meta() || Randomness{"_draw_key", seed, seed2}.is_seeded()) {
    return make_key(like, seed, seed2, 0, {}, false);
  }
  return write_keys(fresh_key_job(generator, like.device()), {}, like.device());
}

Tensor key(const Tensor& like, SymInt seed, SymInt seed2, std::optional<SymInt> step,
           const OptionalTensor& steps, OptionalGenerator generator) {
  const Randomness randomness{"_key", seed, seed2, step, steps.value_or(Tensor()), generator};
  const bool per_sample = randomness.is_per_sample();
  randomness.check(like.device(), per_sample ? std::optional(steps->sym_size(0)) : std::nullopt);
  return randomness.key_tensor(like.device());
}

}  // namespace

void check_key(const char* op, const Tensor& key) {
  check_int64(op, "key", key);
  TORCHRAND_REQUIRE(op, key.dim() > 0 && key.sym_size(-1) == kKeyWords,
                    "key must end in a dimension of 3, got shape=", key.sym_sizes());
}

c10::SymDimVector shape_per_key(const Tensor& key, const SymInt& size) {
  c10::SymDimVector shape(key.sym_sizes().begin(), key.sym_sizes().end());
  shape.back() = size;
  return shape;
}

KeyArray::KeyArray(const char* op, const Tensor& key) {
  check_key(op, key);
  owner = key.resolve_neg().contiguous();
  shape.assign(key.sizes().begin(), key.sizes().end() - 1);
  keys.table = static_cast<const Key*>(owner.const_data_ptr());
}

void KeyArray::check_leads(const char* op, c10::IntArrayRef output_shape) const {
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    TORCHRAND_REQUIRE(
        op, dim < output_shape.size() && (shape[dim] == output_shape[dim] || shape[dim] == 1),
        "step or key has shape=", c10::IntArrayRef(shape), ", which does not lead ", output_shape);
  }
}

c10::SymBool Randomness::seededness() const {
  if (step || steps.defined()) return true;
  return seed.sym_ne(0) | seed2.sym_ne(0);
}

bool Randomness::is_plain() const {
  return is_unobserved() && torchrand::is_plain(steps) && torchrand::is_plain(position);
}

void Randomness::check(Device device, const std::optional<SymInt>& batch) const {
  if (generator && generator->defined()) {
    TORCHRAND_REQUIRE(op, (~seededness()).expect_true(__FILE__, __LINE__),
                      "generator cannot be given together with seed, seed2 or step");
    check_generator(op, generator, device);
  }
  if (position.defined()) check_position(op, position);
  if (const Tensor& counter = position.defined() ? position : steps; counter.defined()) {
    TORCHRAND_REQUIRE(op, !counter.is_meta() || device.is_meta(),
                      "step is on device=meta but the output is on ", device);
    TORCHRAND_REQUIRE(
        op, !(counter.is_cpu() && is_seeded() && is_unobserved() && is_capturing(device)),
        "step is on device=cpu, so every replay of this CUDA graph would repeat one draw; "
        "move the step tensor or the module to the GPU");
  }
  if (!steps.defined()) return;
  TORCHRAND_REQUIRE(op, !step, "step and step_tensor cannot both be given");
  check_tensor(op, "step", steps);
  TORCHRAND_REQUIRE_TYPE(op, at::isIntegralType(steps.scalar_type(), /*includeBool=*/false),
                         "step must hold integers, got dtype=", dtype_name(steps.scalar_type()));
  TORCHRAND_REQUIRE(op, steps.dim() <= 1, "step must be 0-d or 1-D, got shape=", steps.sym_sizes());
  if (!is_per_sample()) return;
  TORCHRAND_REQUIRE(op, batch, "step has shape=", steps.sym_sizes(),
                    ", one for each sample, but this call has no dimension 0 of samples");
  TORCHRAND_REQUIRE(op, steps.sym_size(0).sym_eq(*batch).expect_true(__FILE__, __LINE__),
                    "step has length ", steps.sym_size(0), " but shape[0] is ", *batch);
}

Tensor Randomness::key_tensor(Device device) const {
  static const auto draw = find_op<decltype(draw_key)>("torchrand::_draw_key");
  static const auto make = find_op<decltype(make_key)>("torchrand::_make_key");
  const Tensor like = at::empty({0}, at::device(device));
  const Tensor more_step = position.defined() ? step_tensor(position, advance, is_seeded()) : steps;
  if (!is_seeded()) return draw.call(like, generator, seed, seed2);
  return make.call(like, seed, seed2, step.value_or(0),
                   more_step.defined() ? OptionalTensor(as_steps(more_step, device)) : std::nullopt,
                   verbatim);
}

KeyArray Randomness::direct_keys(Device device) const {
  const Taken run = position.defined() ? take_step(position, advance.expect_int(), is_seeded())
                                       : Taken{{}, steps};
  KeyJob job{};
  if (!is_seeded()) {
    job = fresh_key_job(generator, device);
    if (job.more_seed) return {op, write_keys(job, {}, device)};
  } else {
    job = {static_cast<uint64_t>(seed.expect_int()),
           static_cast<uint64_t>(seed2.expect_int()),
           static_cast<uint64_t>(step.value_or(0).expect_int()) + run.words[0],
           nullptr,
           nullptr,
           verbatim};
    if (const Tensor& more = run.tensor; more.defined()) {
      if (!more.is_cpu() || more.dim() > 0) return {op, keys_for_steps(job, more, device)};
      job.step += *as_steps(more, at::kCPU).const_data_ptr<int64_t>();
    }
  }
  KeyArray by_value;
  by_value.keys.value = scalar::make_key(job, 0);
  return by_value;
}

Device choose_device(const char* op, const std::optional<Device>& given,
                     const std::optional<Device>& of_tensors, const Tensor& position,
                     const std::optional<Device>& fallback) {
  const bool moved = position.defined() && !position.is_cpu();
  Device device = given   ? *given
                  : moved ? position.device()
                          : of_tensors.value_or(fallback.value_or(at::kCPU));
  check_device(op, "the output", device);
  // Asking the allocator resolves a bare "cuda", for fake tensors too.
  if (device.is_cuda() && !device.has_index()) return at::empty({0}, at::device(device)).device();
  return device.is_cuda() ? device : Device(device.type());
}

TORCH_LIBRARY_FRAGMENT(torchrand, library) {
  const std::string draw =
      "_draw_key(Tensor like, Generator? generator=None, SymInt seed=0, SymInt seed2=0) -> Tensor";
  define(library, draw, /*is_random=*/true);
  implement_everywhere(library, draw, TORCHRAND_KERNEL(draw_key));
  define_pure_op(
      library,
      "_make_key(Tensor like, SymInt seed, SymInt seed2, SymInt step, Tensor? steps=None, "
      "bool verbatim=False) -> Tensor",
      TORCHRAND_KERNEL(make_key));
  define_composite(library, c10::str("_key(Tensor like, ", kSeedArguments, ") -> Tensor"),
                   TORCHRAND_KERNEL(key));
}

}  // namespace torchrand
