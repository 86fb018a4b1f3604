#include "torch/devices.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#ifdef TORCHRAND_WITH_CUDA
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>
#endif

#include "torch/compat.h"
#include "torch/layout.h"

namespace torchrand {

Device Placement::choose_device(const char* op, const Tensor& position,
                                const std::optional<Device>& of_tensors) const {
  const bool moved = position.defined() && !position.is_cpu();
  const Device chosen = device  ? *device
                        : moved ? position.device()
                                : of_tensors.value_or(default_device.value_or(at::kCPU));
  check_device(op, "the output", chosen);
  if (!chosen.is_cuda()) return chosen.type();
  if (chosen.has_index()) return chosen;
#ifdef TORCHRAND_WITH_CUDA
  if (compat::is_unobserved() && c10::cuda::device_count())
    return {at::kCUDA, c10::cuda::current_device()};
#endif
  // Asking the allocator takes as long as a small draw, but serves fake tensors too.
  return at::empty({0}, at::device(chosen)).device();
}

Tensor allocate(SymIntArrayRef shape, ScalarType dtype, Device device) {
  if (!device.is_cpu()) return at::empty_symint(shape, at::dtype(dtype).device(device));
  Tensor tensor = compat::empty_on_cpu(C10_AS_INTARRAYREF_SLOW(shape), dtype);
  prefer_huge_pages(tensor.const_data_ptr(), tensor.nbytes());
  return tensor;
}

Tensor allocate_like(const Tensor& like, std::optional<ScalarType> dtype) {
  Tensor tensor = at::empty_like(like, at::TensorOptions().dtype(dtype));
  if (tensor.is_cpu() && compat::is_ordinary(tensor))
    prefer_huge_pages(tensor.const_data_ptr(), tensor.nbytes());
  return tensor;
}

bool is_transposed(const Tensor& tensor) {
  if (!tensor.is_cpu() || !compat::is_ordinary(tensor) || tensor.is_contiguous()) return false;
  if (tensor.numel() < 1024 || tensor.dim() > kMaxWalkRank || tensor.itemsize() > 8) return false;
  Walk walk;
  make_walk(walk, tensor.sizes(), tensor.strides());
  return walk.rank > 1 && walk.stride[1] == 1 && tensor.is_non_overlapping_and_dense();
}

Tensor row_major(const Tensor& tensor) {
  if (!is_transposed(tensor)) return tensor.contiguous();
  Tensor copy = allocate(tensor.sym_sizes(), tensor.scalar_type(), tensor.device());
  Walk walk;
  make_walk(walk, tensor.sizes(), tensor.strides());
  copy_transposed(tensor.const_data_ptr(), walk, copy.mutable_data_ptr(), tensor.itemsize());
  return copy;
}

Tensor bring_to(Device device, const Tensor& tensor) {
  if (tensor.device() == device) return tensor;
  // A compiler could pin its source and go on to change it, and so has to wait.
  if (!device.is_cuda() || !tensor.is_cpu() || !compat::is_ordinary(tensor))
    return tensor.to(device);
  TORCH_CHECK_VALUE(!is_capturing(device), "torchrand: a tensor of shape ", tensor.sizes(),
                    " is on device=cpu, so no replay of this CUDA graph would see it change; move ",
                    "it to the GPU");
  // A copy from pageable memory may wait for the GPU, and the caller may change its own pinned one.
  const Tensor staged = at::empty(tensor.sizes(), tensor.options().pinned_memory(true));
  return staged.copy_(tensor).to(tensor.options().device(device), /*non_blocking=*/true);
}

c10::DataPtr allocate_workspace(int64_t bytes, Device device) {
#ifdef TORCHRAND_WITH_CUDA
  if (device.is_cuda()) return c10::cuda::CUDACachingAllocator::get()->allocate(bytes);
#endif
  return c10::GetAllocator(device.type())->allocate(bytes);
}

#ifdef TORCHRAND_WITH_CUDA
bool is_capturing(Device device) {
  if (!device.is_cuda()) return false;
  const c10::cuda::CUDAGuard guard(device);
  return c10::cuda::currentStreamCaptureStatusMayInitCtx() != c10::cuda::CaptureStatus::None;
}

Launcher::Launcher(Device device) : target(&cpu_target()) {
  if (device.is_cpu()) return;
  guard_.reset_device(device);
  target = &cuda::target;
  queue = c10::cuda::getCurrentCUDAStream(device.index()).stream();
}
#else
bool is_capturing(Device) { return false; }

Launcher::Launcher(Device device) : target(&cpu_target()) {
  TORCH_CHECK(device.is_cpu(), "torchrand was built without CUDA, so it cannot use device=", device,
              ". `python -m torchrand` says why.");
}
#endif

}  // namespace torchrand
