// Calls an op from Python without torch.ops' general argument parser, which costs more than a small
// draw does. It takes exact built-in types and plain tensors, and hands any other call to torch.
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/Device.h>
#include <torch/csrc/Dtype.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/Generator.h>
#include <torch/csrc/autograd/python_variable.h>

#include "python/module.h"
#include "torch/compat.h"

namespace torchrand {
namespace {

using c10::IValue;
using c10::TypeKind;

struct Slot {
  TypeKind kind;
  bool optional;
};

struct Callee {
  c10::OperatorHandle op;
  std::vector<Slot> slots;
  py::object general;
};

bool is_sequence(PyObject* object) { return PyList_Check(object) || PyTuple_Check(object); }

bool to_integer(PyObject* object, int64_t& value) {
  if (!PyLong_CheckExact(object)) return false;
  int overflow = 0;
  value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return !overflow;
}

bool push(torch::jit::Stack& stack, Slot slot, PyObject* object) {
  const auto accept = [&](IValue value) {
    stack.push_back(std::move(value));
    return true;
  };
  if (object == Py_None) return slot.optional && accept({});
  int64_t integer = 0;
  switch (slot.kind) {
    case TypeKind::TensorType:
      return THPVariable_CheckExact(object) && accept(THPVariable_Unpack(object));
    case TypeKind::NumberType:
      if (PyFloat_Check(object)) return accept(PyFloat_AS_DOUBLE(object));
      return to_integer(object, integer) && accept(integer);
    case TypeKind::IntType:
    case TypeKind::SymIntType:
      return to_integer(object, integer) && accept(integer);
    case TypeKind::ScalarTypeType:
      return THPDtype_Check(object) && accept(reinterpret_cast<THPDtype*>(object)->scalar_type);
    case TypeKind::BoolType:
      return PyBool_Check(object) && accept(object == Py_True);
    case TypeKind::DeviceObjType:
      return THPDevice_Check(object) && accept(reinterpret_cast<THPDevice*>(object)->device);
    case TypeKind::GeneratorType:
      return THPGenerator_Check(object) && accept(reinterpret_cast<THPGenerator*>(object)->cdata);
    case TypeKind::ListType: {
      if (!is_sequence(object)) return false;
      c10::List<int64_t> sizes;
      sizes.reserve(PySequence_Fast_GET_SIZE(object));
      for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object); ++i) {
        if (!to_integer(PySequence_Fast_GET_ITEM(object, i), integer)) return false;
        sizes.push_back(integer);
      }
      return accept(std::move(sizes));
    }
    default:
      return false;
  }
}

PyObject* call(PyObject* capsule, PyObject* const* objects, Py_ssize_t given, PyObject* keywords) {
  HANDLE_TH_ERRORS
  const auto& callee = *static_cast<const Callee*>(PyCapsule_GetPointer(capsule, nullptr));
  const auto& arguments = callee.op.schema().arguments();
  const auto count = static_cast<size_t>(given);
  torch::jit::Stack stack;
  stack.reserve(arguments.size());
  bool direct = !keywords && count <= arguments.size() && !compat::has_torch_function_mode();
  for (size_t i = 0; direct && i < arguments.size(); ++i) {
    if (i < count) {
      direct = push(stack, callee.slots[i], objects[i]);
    } else if ((direct = arguments[i].default_value().has_value())) {
      stack.push_back(*arguments[i].default_value());
    }
  }
  if (!direct) return PyObject_Vectorcall(callee.general.ptr(), objects, given, keywords);

  {
    const py::gil_scoped_release released;
    callee.op.callBoxed(stack);
  }
  if (stack.empty()) Py_RETURN_NONE;
  return THPVariable_Wrap(std::move(stack.back()).toTensor());
  END_HANDLE_TH_ERRORS
}

}  // namespace

py::object make_caller(const std::string& name, py::object general) {
  static PyMethodDef method{"direct_call",
                            reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call)),
                            METH_FASTCALL | METH_KEYWORDS, nullptr};
  auto* callee = new Callee{
      c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), ""), {}, std::move(general)};
  for (const c10::Argument& argument : callee->op.schema().arguments()) {
    const auto optional = argument.real_type()->cast<c10::OptionalType>();
    callee->slots.push_back({(optional ? optional->getElementType() : argument.real_type())->kind(),
                             optional != nullptr});
  }
  const py::capsule owner(callee, [](void* pointer) { delete static_cast<Callee*>(pointer); });
  return py::reinterpret_steal<py::object>(PyCFunction_New(&method, owner.ptr()));
}

}  // namespace torchrand
