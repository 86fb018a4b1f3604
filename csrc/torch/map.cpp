#include "torch/map.h"

#include <numeric>

#include "torch/devices.h"

namespace torchrand {

void MapCall::run(c10::ArrayRef<Tensor> outputs, const KeyArray& keys, const Window& window) const {
  const Tensor& first = outputs[0];
  if (first.is_meta() || first.numel() == 0) return;
  // Elements are numbered in the order of the outputs' memory.
  c10::DimVector dims(first.dim()), sizes;
  std::iota(dims.begin(), dims.end(), 0);
  if (!first.is_contiguous())
    std::ranges::sort(dims, std::greater(), [&](int64_t dim) { return first.stride(dim); });
  for (const int64_t dim : dims) sizes.push_back(first.size(dim));

  MapJob job;
  job.count = first.numel();
  job.input_count = inputs.size(), job.output_count = outputs.size();
  job.dtype = *to_dtype(first.scalar_type());
  job.setting = setting;
  describe_streams(job.streams, keys, sizes, window);
  for (size_t k = 0; k < outputs.size(); ++k) job.output[k] = outputs[k].mutable_data_ptr();
  for (size_t k = 0; k < inputs.size(); ++k) {
    const Parameter& input = inputs[k];
    const int64_t missing = input.tensor.defined() ? first.dim() - input.tensor.dim() : 0;
    c10::DimVector strides;
    for (const int64_t dim : dims)
      strides.push_back(dim < missing ? 0 : input.stride_along(dim - missing));
    input.describe(job.input[k], Role::Location, sizes, strides);
  }
  const Launcher launcher(first.device());
  (launcher.target->*kernel)(job, launcher.queue);
}

}  // namespace torchrand
