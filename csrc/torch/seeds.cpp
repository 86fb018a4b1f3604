#include "torch/seeds.h"

#include <ATen/ops/empty.h>

#include "core/philox.h"
#include "torch/compat.h"
#include "torch/generators.h"
#include "torch/position.h"
#include "torch/register.h"

namespace torchrand {
namespace {

std::array<std::pair<const char*, const Tensor&>, 3> tensors_of(const Seeds& seeds) {
  return {
      {{"seed", seeds.seed_tensor}, {"seed2", seeds.seed2_tensor}, {"step", seeds.step_tensor}}};
}

uint64_t bits_of(const SymInt& value) { return static_cast<uint64_t>(value.expect_int()); }

Tensor as_int64(const Tensor& values, Device device) {
  if (!values.defined()) return values;
  return bring_to(device, values.scalar_type() == at::kLong ? values : values.to(at::kLong));
}

void check_counter(const Seeds& seeds, const char* name, const Tensor& counter, Device device) {
  TORCHRAND_REQUIRE(seeds.op, !counter.is_meta() || device.is_meta(), name,
                    " is on device=meta but the output is on ", device);
  TORCHRAND_REQUIRE(
      seeds.op,
      !(counter.is_cpu() && seeds.is_seeded() && compat::is_unobserved() && is_capturing(device)),
      name, " is on device=cpu, so every replay of this CUDA graph would repeat one draw; ",
      "move that tensor or the module to the GPU");
}

// Each term is a seed, a second seed or a step for each key, if it is defined. They broadcast, and
// this returns their shape.
Shape describe_terms(KeyJob& job, std::array<Tensor, 3>& terms, Device device) {
  Shape shape;
  for (const Tensor& term : terms) {
    if (term.defined()) broadcast_into(shape, "_make_key", "a seed or step", term);
  }
  KeyTerm* const described[] = {&job.seed, &job.seed2, &job.step};
  for (int k = 0; k < 3 && !device.is_meta(); ++k) {
    if (!terms[k].defined()) continue;
    terms[k] = as_int64(terms[k], device);
    described[k]->stride = terms[k].numel() > 1;
    if (described[k]->stride && terms[k].sym_sizes() != SymIntArrayRef(shape)) {
      terms[k] = terms[k].expand_symint(shape);
    }
    terms[k] = terms[k].contiguous();
    described[k]->more = terms[k].const_data_ptr<int64_t>();
  }
  return shape;
}

Tensor write_keys(KeyJob job, std::array<Tensor, 3> terms, Device device) {
  Shape shape = describe_terms(job, terms, device);
  shape.push_back(kKeyWords);
  Tensor keys = allocate(shape, at::kLong, device);
  if (device.is_meta() || keys.numel() == 0) return keys;
  const Launcher launcher(device);
  launcher->keys().make(job, keys.numel() / kKeyWords, static_cast<Key*>(keys.mutable_data_ptr()),
                        launcher.queue);
  return keys;
}

Tensor make_key(const char* op, const Tensor& like, SymInt seed, SymInt seed2, SymInt step,
                const Tensor& steps, bool verbatim, const Tensor& seeds, const Tensor& seeds2) {
  check_tensor(op, "like", like);
  const std::array terms{seeds, seeds2, steps};
  for (const Tensor& term : terms) {
    if (!term.defined()) continue;
    check_int64(op, "a seed or step", term);
    TORCHRAND_REQUIRE(op, like.is_meta() || !term.is_meta(), "a seed or step is on device=meta");
  }
  if (like.is_meta()) return write_keys({}, terms, like.device());
  return write_keys({{bits_of(seed)}, {bits_of(seed2)}, {bits_of(step)}, verbatim}, terms,
                    like.device());
}

// `like` gives the device. It is a new tensor for every call, so compilers cannot merge two draws.
// The seeds are zero, unless they were unknown to the compiler.
Tensor draw_key(const char* op, const Tensor& like, std::optional<at::Generator> generator,
                SymInt seed, SymInt seed2) {
  check_tensor(op, "like", like);
  check_generator(op, generator, like.device());
  if (like.is_meta() || Seeds{op, seed, seed2}.is_seeded()) {
    return make_key(op, like, seed, seed2, 0, {}, false, {}, {});
  }
  return write_keys(fresh_key_job(generator, like.device()), {}, like.device());
}

Tensor key_for(const Tensor& like, const Seeds& seeds) {
  const auto rows = seeds.rows();
  seeds.check(like.device(), rows ? SymIntArrayRef(*rows) : SymIntArrayRef());
  return seeds.key_tensor(like.device());
}

bool is_seeded(const Seeds& seeds) { return seeds.is_seeded(); }

}  // namespace

c10::SymBool Seeds::seededness() const {
  if (step || step_tensor.defined() || seed_tensor.defined() || seed2_tensor.defined()) return true;
  return seed.sym_ne(0) | seed2.sym_ne(0);
}

std::optional<SymInt> Seeds::rows() const {
  for (const auto& [name, tensor] : tensors_of(*this)) {
    if (tensor.defined() && tensor.dim() == 1) return tensor.sym_size(0);
  }
  return std::nullopt;
}

void Seeds::check(Device device, SymIntArrayRef shape) const {
  if (generator) {
    TORCHRAND_REQUIRE(op, holds(~seededness()),
                      "generator cannot be given together with seed, seed2 or step");
    check_generator(op, generator, device);
  }
  if (position.defined()) check_counter(*this, "step", position, device);
  TORCHRAND_REQUIRE(op, !step || !step_tensor.defined(),
                    "step and step_tensor cannot both be given");
  for (const auto& [name, tensor] : tensors_of(*this)) {
    if (!tensor.defined()) continue;
    check_tensor(op, name, tensor);
    check_counter(*this, name, tensor, device);
    TORCHRAND_REQUIRE_TYPE(op, at::isIntegralType(tensor.scalar_type(), /*includeBool=*/false),
                           name,
                           " must hold integers, got dtype=", dtype_name(tensor.scalar_type()));
    TORCHRAND_REQUIRE(op, tensor.dim() <= 1, name,
                      " must be 0-d or 1-D, got shape=", tensor.sym_sizes());
    if (tensor.dim() == 0) continue;
    TORCHRAND_REQUIRE(op, !shape.empty(), name, " has shape=", tensor.sym_sizes(),
                      ", one for each sample, but this call has no dimension 0 of samples");
    TORCHRAND_REQUIRE(op, holds(tensor.sym_size(0).sym_eq(shape[0])), name, " has length ",
                      tensor.sym_size(0), " but shape[0] is ", shape[0]);
  }
}

bool Seeds::allows_direct_call(Device device) const {
  using compat::is_plain;
  return compat::is_unobserved() && !device.is_meta() && is_plain(position) &&
         is_plain(seed_tensor) && is_plain(seed2_tensor) && is_plain(step_tensor);
}

KeyArray Seeds::direct_keys(Device device) const {
  const bool seeded = is_seeded();
  const Taken run = position.defined() ? take_step(position, advance.expect_int(), seeded)
                                       : Taken{{}, step_tensor};
  KeyJob job = seeded ? KeyJob{{bits_of(seed)},
                               {bits_of(seed2)},
                               {bits_of(step.value_or(0)) + run.words[0]},
                               verbatim}
                      : fresh_key_job(generator, device);
  std::array<Tensor, 3> terms;
  if (seeded) terms = {seed_tensor, seed2_tensor, run.tensor};
  bool is_by_value = !job.seed.more;
  KeyTerm* const described[] = {&job.seed, &job.seed2, &job.step};
  for (int k = 0; k < 3; ++k) {
    if (terms[k].defined() && terms[k].is_cpu() && terms[k].dim() == 0) {
      described[k]->number +=
          *as_int64(std::exchange(terms[k], {}), at::kCPU).const_data_ptr<int64_t>();
    }
    is_by_value = is_by_value && !terms[k].defined();
  }
  KeyArray keys;
  if (is_by_value) {
    keys.keys.value = scalar::make_key(job);
  } else if (device.is_cpu() && !verbatim) {
    for (const SymInt& size : describe_terms(job, terms, device))
      keys.shape.push_back(size.expect_int());
    keys.job = job, keys.owners = std::move(terms);
  } else {
    keys = {op, write_keys(job, terms, device)};
  }
  return keys;
}

Tensor Seeds::key_tensor(Device device) const {
  static const Op draw("_draw_key"), make("_make_key");
  const Tensor like = at::empty({0}, at::device(device));
  const Tensor steps =
      position.defined() ? take_step_tensor(position, advance, is_seeded()) : step_tensor;
  if (!is_seeded()) return draw(like, generator, seed, seed2);
  return make(like, seed, seed2, step.value_or(0), as_int64(steps, device), verbatim,
              as_int64(seed_tensor, device), as_int64(seed2_tensor, device));
}

KeyArray unreplayed_key(const std::optional<at::Generator>& generator, Device device) {
  const KeyJob job = compat::take_from_generator(generator, device);
  if (job.seed.more) return {"key", write_keys(job, {}, device)};
  KeyArray keys;
  keys.keys.value = scalar::make_key(job);
  return keys;
}

TORCHRAND_DEFINE_OPS {
  define_pure_op(
      "_draw_key(Tensor like, Generator? generator=None, SymInt seed=0, SymInt seed2=0) -> Tensor",
      typed(draw_key), {}, {at::Tag::nondeterministic_seeded});
  define_pure_op(
      "_make_key(Tensor like, SymInt seed, SymInt seed2, SymInt step, Tensor? steps=None, "
      "bool verbatim=False, Tensor? seeds=None, Tensor? seeds2=None) -> Tensor",
      typed(make_key));
  define_public_op({.name = "_key", .before_seeds = "Tensor like", .forms = kFunction | kModule},
                   typed(key_for));
  define_query("_is_seeded(" + join({kSeedsSchema, kSeedTensorsSchema}) + ") -> bool",
               typed(is_seeded));
}

}  // namespace torchrand
