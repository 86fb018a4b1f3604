// Quicker ways to call an op from Python. Each hands any unusual call on, and all works without
// them.
#pragma once

#include "python/parser.h"

namespace torchrand {

// Stands in for `general`, which is torch's own function for the op of that name.
py::object accelerate_op(const std::string& name, py::object general);

// Stands in for the Python function that wraps the op, whose parameters have the schema's names. It
// takes `(args, kwargs)`. A tensor that has the attribute `mark` is left to the function.
py::object accelerate_wrapper(const std::string& name, py::function wrapper, py::str mark);

}  // namespace torchrand
