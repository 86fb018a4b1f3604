#include "python/parser.h"

#include <torch/csrc/Device.h>
#include <torch/csrc/Dtype.h>
#include <torch/csrc/Generator.h>
#include <torch/csrc/autograd/python_variable.h>

namespace torchrand {
namespace {

bool is_sequence(PyObject* object) { return PyList_Check(object) || PyTuple_Check(object); }

bool to_integer(PyObject* object, int64_t& value) {
  if (!PyLong_CheckExact(object)) return false;
  int overflow = 0;
  value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return !overflow;
}

}  // namespace

QuickParser::QuickParser(const std::string& op_name)
    : op_(c10::Dispatcher::singleton().findSchemaOrThrow(op_name.c_str(), "")) {
  for (const c10::Argument& argument : arguments()) {
    const auto optional = argument.real_type()->cast<c10::OptionalType>();
    slots_.push_back({(optional ? optional->getElementType() : argument.real_type())->kind(),
                      optional != nullptr});
    defaults_.push_back(argument.default_value().value_or(c10::IValue()));
  }
}

bool QuickParser::read(size_t slot, PyObject* object, torch::jit::Stack& stack) const {
  using c10::TypeKind;
  const auto accept = [&](c10::IValue value) {
    stack[slot] = std::move(value);
    return true;
  };
  if (object == Py_None) return slots_[slot].is_optional && accept({});
  int64_t integer = 0;
  switch (slots_[slot].kind) {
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
      for (const auto& [name, type] : {std::pair{"cuda", at::kCUDA}, {"cpu", at::kCPU}}) {
        if (PyUnicode_Check(object) && !PyUnicode_CompareWithASCIIString(object, name))
          return accept(c10::Device(type));
      }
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

PyObject* QuickParser::call(torch::jit::Stack& stack) const {
  {
    const py::gil_scoped_release released;
    op_.callBoxed(stack);
  }
  if (stack.empty()) Py_RETURN_NONE;
  return THPVariable_Wrap(std::move(stack.back()).toTensor());
}

}  // namespace torchrand
