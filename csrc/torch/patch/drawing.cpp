#include "torch/patch/drawing.h"

#include "torch/compat.h"
#include "torch/layout.h"
#include "torch/rules.h"

namespace torchrand::patch {

bool is_within_reach(const Tensor& tensor, const Generator& generator) {
  return compat::is_ordinary(tensor) && tensor.numel() > 0 && tensor.dim() <= kMaxWalkRank &&
         (!generator ||
          (generator->defined() && generator->device().type() == tensor.device().type()));
}

bool can_be_written(const Tensor& tensor) { return !overlaps_itself(tensor); }

// With one key and one set the job is simple, and SampleCall would take longer to describe it than
// torch takes for a small draw.
bool fill_from_numbers(const SamplerSpec& sampler, const Tensor& tensor, ScalarType written,
                       c10::ArrayRef<Parameter> numbers, const Generator& generator) {
  const auto dtype = to_dtype(written);
  if (!dtype || !is_within_reach(tensor, generator) || !can_be_written(tensor)) return false;
  SampleJob job;
  job.sets.count = 1;
  job.sets.dtype = *dtype;
  job.sets.allows_constant = sampler.allows_constant && at::isFloatingType(written);
  for (size_t k = 0; k < numbers.size(); ++k)
    numbers[k].describe(job.sets.parameter[k], sampler.parameters[k].role, {}, {});
  const auto check = (host_target().*sampler.kernels)(*dtype).check;
  if (!check || check(job.sets).rule) return false;

  job.count = job.set_length = tensor.numel();
  job.output = tensor.mutable_data_ptr();
  make_walk(job.output_walk, tensor.sizes(), tensor.strides());
  const Device device = tensor.device();
  const KeyArray key = unreplayed_key(generator, device);
  describe_streams(job.streams, key, job.count);
  const Launcher launcher(device);
  (launcher.target->*sampler.kernels)(*dtype).fill(job, launcher.queue);
  return true;
}

bool fill_from_tensors(const SamplerSpec& sampler, const Tensor& tensor, Parameters parameters,
                       const Generator& generator) {
  if (!is_within_reach(tensor, generator)) return false;
  for (auto& [number, values] : parameters) {
    if (!values.defined()) continue;
    if (!is_within_reach(values) || values.dim() > tensor.dim()) return false;
    if (values.is_same(tensor)) values = values.clone();
    while (values.dim() > 0 && values.dim() < tensor.dim()) values = values.unsqueeze(0);
  }
  std::optional<SampleCall> call;
  const bool is_accepted = passes([&] {
    call.emplace(sampler, sampler.name, std::move(parameters), tensor.sym_sizes(),
                 tensor.scalar_type(), tensor.device());
    check_no_overlap(*call, tensor);
    check_values(*call, /*read_tensors=*/true);
  });
  if (is_accepted) call->fill(tensor, unreplayed_key(generator, tensor.device()));
  return is_accepted;
}

}  // namespace torchrand::patch
