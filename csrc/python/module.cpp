// The part of the native code that needs Python, and so stands outside libtorchrand.so.
#include <pybind11/stl.h>

#include "python/accelerators.h"
#include "torch/python_hooks.h"

namespace torchrand {
namespace {

// The functions are never released, since the library may call them until the process ends.
py::handle worker_seed, backward_caller;

void set_worker_seed_hook(py::function function) {
  worker_seed = function.release();
  python_hooks().worker_seed = [] {
    const py::gil_scoped_acquire held;
    return worker_seed().cast<std::optional<uint64_t>>();
  };
}

void set_backward_caller_hook(py::function function) {
  backward_caller = function.release();
  python_hooks().backward_caller = [] {
    const py::gil_scoped_acquire held;
    return static_cast<Caller>(backward_caller().cast<int>());
  };
}

}  // namespace
}  // namespace torchrand

PYBIND11_MODULE(_bindings, module) {
  module.def("accelerate_op", torchrand::accelerate_op);
  module.def("accelerate_wrapper", torchrand::accelerate_wrapper);
  module.def("enter_block", torchrand::enter_block);
  module.def("leave_block", torchrand::leave_block);
  module.def("set_worker_seed_hook", torchrand::set_worker_seed_hook);
  module.def("set_backward_caller_hook", torchrand::set_backward_caller_hook);
}
