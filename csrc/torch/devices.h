// Where tensors live, and which kernels run there.
#pragma once

#include <c10/core/DeviceGuard.h>

#include "torch/checks.h"
#include "torch/targets.h"

namespace torchrand {

// A schema's `dtype, device, default_device`.
struct Placement {
  std::optional<ScalarType> dtype;
  std::optional<Device> device, default_device;

  // The given device; else that of a module that has been moved, or of the call's tensors; else the
  // default.
  Device choose_device(const char* op, const Tensor& position = {},
                       const std::optional<Device>& of_tensors = {}) const;
};

Tensor allocate(SymIntArrayRef shape, ScalarType dtype, Device device);
Tensor allocate_like(const Tensor& tensor, std::optional<ScalarType> dtype = {});

// For kernels on the current device and stream. It is quicker to get than a tensor.
c10::DataPtr allocate_workspace(int64_t bytes, Device device);

// As Tensor::contiguous, but several times faster for a transposed one.
bool is_transposed(const Tensor& tensor);
Tensor row_major(const Tensor& tensor);

// The tensor on that device. In eager mode, a copy to a GPU does not wait for it.
Tensor bring_to(Device device, const Tensor& tensor);

// While a CUDA graph is being captured, work done on the host would be missing from each replay.
bool is_capturing(Device device);

// Makes the device current for as long as it lives, and says what runs there.
class Launcher {
 public:
  explicit Launcher(Device device);
  const Target* operator->() const { return target; }

  const Target* target;
  Queue queue = nullptr;

 private:
  c10::OptionalDeviceGuard guard_;
};

}  // namespace torchrand
