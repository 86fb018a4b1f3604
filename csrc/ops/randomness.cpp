#include "ops/randomness.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <c10/util/thread_name.h>
#include <torch/csrc/autograd/graph_task.h>

#include "core/philox.h"
#include "cuda/runtime.h"

namespace torchrand {

namespace host_grid {
KeyKernels key_kernels();
}
namespace cuda {
KeyKernels key_kernels();
}

namespace {

using OptionalTensor = std::optional<Tensor>;
using OptionalGenerator = std::optional<at::Generator>;

KeyKernels key_kernels([[maybe_unused]] const Launcher& launcher) {
#ifdef TORCHRAND_WITH_CUDA
  if (launcher.target == Target::cuda) return cuda::key_kernels();
#endif
  return host_grid::key_kernels();
}

void check_generator(const char* op, const OptionalGenerator& generator, Device device) {
  if (!generator || !generator->defined() || device.is_meta()) return;
  TORCHRAND_REQUIRE(op, generator->device().type() == device.type(), "generator is on ",
                    generator->device(), " but the output is on ", device);
}

void check_int64(const char* op, const char* argument, const Tensor& tensor) {
  check_tensor(op, argument, tensor);
  TORCHRAND_REQUIRE_TYPE(op, tensor.scalar_type() == at::kLong, argument,
                         " must be an int64 tensor, got dtype=", dtype_name(tensor.scalar_type()));
}

void check_position(const char* op, const Tensor& position) {
  check_int64(op, "the module's step buffer", position);
  TORCHRAND_REQUIRE(op, !position.is_neg(), "the module's step buffer cannot be a negated view");
  TORCHRAND_REQUIRE(op, position.dim() == 0,
                    "the module's step buffer must be 0-d, got shape=", position.sym_sizes());
}

KeyJob fresh_key_job(const OptionalGenerator& generator, Device device) {
#ifdef TORCHRAND_WITH_CUDA
  if (device.is_cuda()) return cuda::fresh_key_job(generator, device);
#endif
  const Launcher refuses_other_devices(device);
  auto* source = at::get_generator_or_default<at::CPUGeneratorImpl>(
      generator, at::detail::getDefaultCPUGenerator());
  const std::lock_guard lock(source->mutex_);
  return {source->random64(), source->random64(), 0, nullptr, nullptr, false};
}

Tensor write_keys(const KeyJob& job, SymIntArrayRef leading, Device device) {
  c10::SymDimVector shape(leading.begin(), leading.end());
  shape.push_back(kKeyWords);
  Tensor keys = allocate(shape, at::kLong, device);
  if (!device.is_meta() && keys.numel() > 0) {
    const Launcher launcher(device);
    key_kernels(launcher).make(job, keys.numel() / kKeyWords,
                               static_cast<Key*>(keys.mutable_data_ptr()), launcher.stream);
  }
  return keys;
}

// `like` gives the device. It is a new tensor for every call, so compilers cannot merge two draws.
Tensor draw_key(const Tensor& like, OptionalGenerator generator) {
  check_tensor("_draw_key", "like", like);
  check_generator("_draw_key", generator, like.device());
  return write_keys(like.is_meta() ? KeyJob{} : fresh_key_job(generator, like.device()), {},
                    like.device());
}

Tensor keys_for_steps(KeyJob job, const Tensor& steps, Device device) {
  const Tensor dense = bring_to(device, steps).contiguous();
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

// Writes the position of a module's next run to `step`, on the buffer's device.
void take_step(const Tensor& position, int64_t amount, int64_t* step) {
  // Only activation checkpointing and its like run a forward pass inside a backward pass.
  TORCH_CHECK(torch::autograd::get_current_graph_task_id() == -1,
              "torchrand: a seeded module was called during the backward pass, probably by "
              "activation checkpointing. It would draw other values than in the forward pass and "
              "give wrong gradients. Draw outside the checkpointed region, call the function with "
              "step=, or drop the module's seeds.");
  // Workers hold copies of the buffer, or race on a shared one. Their generators differ by worker
  // and by epoch.
  const Tensor counter =
      c10::getThreadName() == "pt_data_worker"
          ? position.new_full({}, static_cast<int64_t>(fresh_key_job({}, at::kCPU).seed))
          : position;
  const Launcher launcher(position.device());
  key_kernels(launcher).advance(counter.mutable_data_ptr<int64_t>(), amount, step, launcher.stream);
}

Tensor next_step(const Tensor& position, SymInt amount) {
  check_position("_next_step", position);
  Tensor step = allocate({}, at::kLong, position.device());
  if (!position.is_meta())
    take_step(position, amount.expect_int(), step.mutable_data_ptr<int64_t>());
  return step;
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

bool Randomness::is_seeded() const { return step || steps.defined() || seed != 0 || seed2 != 0; }

bool Randomness::is_plain() const {
  return is_unobserved() && torchrand::is_plain(steps) && torchrand::is_plain(position);
}

void Randomness::check(Device device, const std::optional<SymInt>& batch) const {
  if (generator && generator->defined()) {
    TORCHRAND_REQUIRE(op, !is_seeded(),
                      "generator cannot be given together with seed, seed2 or step");
    check_generator(op, generator, device);
  }
  if (position.defined() && is_seeded()) check_position(op, position);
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
  check_int64(op, "step", steps);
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
  static const auto next = find_op<decltype(next_step)>("torchrand::_next_step");
  const Tensor like = at::empty({0}, at::device(device));
  if (!is_seeded()) return draw.call(like, generator);
  const Tensor more_step = position.defined() ? next.call(position, advance) : steps;
  return make.call(like, seed, seed2, step.value_or(0),
                   more_step.defined() ? OptionalTensor(bring_to(device, more_step)) : std::nullopt,
                   verbatim);
}

KeyArray Randomness::direct_keys(Device device) const {
  KeyJob job{};
  int64_t taken = 0;
  if (!is_seeded()) {
    job = fresh_key_job(generator, device);
    if (job.more_seed) return {op, write_keys(job, {}, device)};
  } else {
    job = {static_cast<uint64_t>(seed.expect_int()),
           static_cast<uint64_t>(seed2.expect_int()),
           static_cast<uint64_t>(step.value_or(0).expect_int()),
           nullptr,
           nullptr,
           verbatim};
    if (position.defined() && position.is_cpu()) {
      take_step(position, advance.expect_int(), &taken);
      job.more_step = &taken;
    } else if (position.defined()) {
      return {op, keys_for_steps(job, next_step(position, advance), device)};
    } else if (steps.defined() && steps.is_cpu() && steps.dim() == 0) {
      job.more_step = steps.const_data_ptr<int64_t>();
    } else if (steps.defined()) {
      return {op, keys_for_steps(job, steps, device)};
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
  const std::string draw = "_draw_key(Tensor like, Generator? generator=None) -> Tensor";
  define(library, draw, /*is_random=*/true);
  implement_everywhere(library, draw, TORCHRAND_KERNEL(draw_key));
  define_pure_op(
      library,
      "_make_key(Tensor like, SymInt seed, SymInt seed2, SymInt step, Tensor? steps=None, "
      "bool verbatim=False) -> Tensor",
      TORCHRAND_KERNEL(make_key));
  define_pure_op(library, "_next_step(Tensor(a!) position, SymInt amount) -> Tensor",
                 TORCHRAND_KERNEL(next_step));
  define_composite(library, c10::str("_key(Tensor like, ", kSeedArguments, ") -> Tensor"),
                   TORCHRAND_KERNEL(key));
}

}  // namespace torchrand
