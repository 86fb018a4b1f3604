#pragma once

#include <pybind11/pybind11.h>

namespace torchrand {

namespace py = pybind11;

// A faster stand-in for `general`, which is torch's own function for the op of that name.
py::object make_caller(const std::string& name, py::object general);

}  // namespace torchrand
