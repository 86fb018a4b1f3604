#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <pybind11/pybind11.h>
#include <torch/csrc/Exceptions.h>

namespace torchrand {

namespace py = pybind11;

// Reads Python's exact built-in types and plain tensors, and leaves all else to torch's general
// parser, which costs more than a small draw does.
class QuickParser {
 public:
  explicit QuickParser(const std::string& op_name);

  const std::vector<c10::Argument>& arguments() const { return op_.schema().arguments(); }

  // The schema's defaults, with None where it has none.
  torch::jit::Stack defaults() const { return defaults_; }

  // Returns false for what it does not know.
  bool read(size_t slot, PyObject* object, torch::jit::Stack& stack) const;

  PyObject* call(torch::jit::Stack& stack) const;

 private:
  struct Slot {
    c10::TypeKind kind;
    bool is_optional;
  };

  c10::OperatorHandle op_;
  std::vector<Slot> slots_;
  torch::jit::Stack defaults_;
};

// A Python function that owns `callee`, and calls callee(objects, count, keywords).
template <class Callee>
py::object as_function(Callee callee) {
  const auto call = +[](PyObject* capsule, PyObject* const* objects, Py_ssize_t count,
                        PyObject* keywords) -> PyObject* {
    HANDLE_TH_ERRORS
    return (*static_cast<const Callee*>(PyCapsule_GetPointer(capsule, nullptr)))(objects, count,
                                                                                 keywords);
    END_HANDLE_TH_ERRORS
  };
  static PyMethodDef method{"quick_call",
                            reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call)),
                            METH_FASTCALL | METH_KEYWORDS, nullptr};
  const py::capsule owner(new Callee(std::move(callee)),
                          [](void* pointer) { delete static_cast<Callee*>(pointer); });
  return py::reinterpret_steal<py::object>(PyCFunction_New(&method, owner.ptr()));
}

}  // namespace torchrand
