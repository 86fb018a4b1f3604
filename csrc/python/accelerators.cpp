#include "python/accelerators.h"

#include <torch/csrc/utils/device_lazy_init.h>

#include "torch/compat.h"

namespace torchrand {
namespace {

class OpCall {
 public:
  OpCall(const std::string& name, py::object general)
      : parser_(name), general_(std::move(general)) {}

  PyObject* operator()(PyObject* const* objects, size_t count, PyObject* keywords) const {
    const auto& arguments = parser_.arguments();
    torch::jit::Stack stack = parser_.defaults();
    bool is_quick = !keywords && count <= arguments.size() && !compat::has_torch_function_mode() &&
                    (count == arguments.size() || arguments[count].default_value());
    for (size_t i = 0; is_quick && i < count; ++i) is_quick = parser_.read(i, objects[i], stack);
    return is_quick ? parser_.call(stack)
                    : PyObject_Vectorcall(general_.ptr(), objects, count, keywords);
  }

 private:
  QuickParser parser_;
  py::object general_;
};

class WrapperCall {
 public:
  WrapperCall(const std::string& name, py::function wrapper, py::str mark)
      : parser_(name), wrapper_(std::move(wrapper)), mark_(std::move(mark)) {
    const py::module_ inspect = py::module_::import("inspect");
    for (const py::handle given :
         inspect.attr("signature")(wrapper_).attr("parameters").attr("values")()) {
      const auto text = given.attr("name").cast<std::string>();
      parameters_.push_back(
          {given.attr("name"), given.attr("default"), slot_of(text), slot_of(text + "_tensor")});
      required_ += given.attr("default").is(given.attr("empty"));
    }
  }

  PyObject* operator()(PyObject* const* objects, size_t, PyObject*) const {
    PyObject *const args = objects[0], *const kwargs = objects[1];
    torch::jit::Stack stack = parser_.defaults();
    return read(args, kwargs, stack) ? parser_.call(stack)
                                     : PyObject_Call(wrapper_.ptr(), args, kwargs);
  }

 private:
  struct Parameter {
    py::object name, usual;
    int slot, tensor_slot;  // in the schema, or -1
  };

  int slot_of(const std::string& name) const {
    const auto& arguments = parser_.arguments();
    const auto found = std::ranges::find(arguments, name, &c10::Argument::name);
    return found == arguments.end() ? -1 : found - arguments.begin();
  }

  bool read(PyObject* args, PyObject* kwargs, torch::jit::Stack& stack) const {
    const size_t count = PyTuple_GET_SIZE(args);
    if (count < required_ || count > parameters_.size() || compat::has_torch_function_mode())
      return false;
    for (size_t i = 0; i < count; ++i) {
      if (!read(parameters_[i], PyTuple_GET_ITEM(args, i), stack)) return false;
    }
    PyObject *name, *object;
    for (Py_ssize_t at = 0; PyDict_Next(kwargs, &at, &name, &object);) {
      // Names in source code are interned, so their addresses tell them apart.
      const auto is_named = [&](const Parameter& parameter) {
        return parameter.name.ptr() == name;
      };
      const auto found = std::find_if(parameters_.begin() + count, parameters_.end(), is_named);
      if (found == parameters_.end() || !read(*found, object, stack)) return false;
    }
    return true;
  }

  bool read(const Parameter& parameter, PyObject* object, torch::jit::Stack& stack) const {
    if (object == parameter.usual.ptr()) return true;
    if (parameter.slot < 0) return false;
    if (!parser_.read(parameter.slot, object, stack)) {
      return object != Py_None && parameter.tensor_slot >= 0 &&
             parser_.read(parameter.tensor_slot, object, stack);
    }
    const c10::IValue& value = stack[parameter.slot];
    if (value.isDevice() && value.toDevice().is_cuda()) torch::utils::device_lazy_init(at::kCUDA);
    return !value.isTensor() || !PyObject_HasAttr(object, mark_.ptr());
  }

  QuickParser parser_;
  py::function wrapper_;
  py::str mark_;
  std::vector<Parameter> parameters_;
  size_t required_ = 0;
};

}  // namespace

py::object accelerate_op(const std::string& name, py::object general) {
  return as_function(OpCall(name, std::move(general)));
}

py::object accelerate_wrapper(const std::string& name, py::function wrapper, py::str mark) {
  return as_function(WrapperCall(name, std::move(wrapper), std::move(mark)));
}

}  // namespace torchrand
