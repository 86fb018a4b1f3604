#include "cuda/runtime.h"

#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>

#include "core/philox.h"

namespace torchrand::cuda {

Stream current_stream(c10::Device device) {
  return c10::cuda::getCurrentCUDAStream(device.index()).stream();
}

bool is_capturing(c10::Device device) {
  const c10::cuda::CUDAGuard guard(device);
  return c10::cuda::currentStreamCaptureStatusMayInitCtx() != c10::cuda::CaptureStatus::None;
}

KeyJob fresh_key_job(const std::optional<at::Generator>& generator, c10::Device device) {
  const c10::cuda::CUDAGuard guard(device);
  auto* source = at::get_generator_or_default<at::CUDAGeneratorImpl>(
      generator, at::cuda::detail::getDefaultCUDAGenerator(device.index()));
  const std::lock_guard lock(source->mutex_);
  const at::PhiloxCudaState state = source->philox_cuda_state(4);
  // Keeps these keys apart from those of a call that passes the generator's seed as its own.
  constexpr uint64_t kSeed2 = scalar::stream_tag("fresh");
  if (state.captured_) {
    return {0, kSeed2, state.offset_intragraph_, state.seed_.ptr, state.offset_.ptr, false};
  }
  return {state.seed_.val, kSeed2, state.offset_.val, nullptr, nullptr, false};
}

}  // namespace torchrand::cuda
