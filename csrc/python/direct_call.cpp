// Calls an op from Python without torch.ops' general argument parser, which costs more than a small
// draw does. It takes exact built-in types and plain tensors, and hands any other call to torch.
//
// It also records the op for torch.jit.trace, whose own fallback cannot follow a traced size.
#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/TracerMode.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/Device.h>
#include <torch/csrc/Dtype.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/Generator.h>
#include <torch/csrc/autograd/python_variable.h>
#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/csrc/jit/ir/ir.h>
#include <torch/csrc/utils/device_lazy_init.h>

#include <span>

namespace {

namespace py = pybind11;
namespace tracer = torch::jit::tracer;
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

// While tracing, sizes are tensors, and there is no other parser to fall back on.
bool to_integer(PyObject* object, bool tracing, int64_t& value) {
  if (tracing && THPVariable_Check(object)) {
    const at::tracer::impl::NoTracerDispatchMode untraced;
    value = THPVariable_Unpack(object).item<int64_t>();
    return true;
  }
  if (!PyLong_CheckExact(object) && !(tracing && PyIndex_Check(object))) return false;
  int overflow = 0;
  value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return !overflow;
}

bool push(torch::jit::Stack& stack, Slot slot, PyObject* object, bool tracing) {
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
      return to_integer(object, tracing, integer) && accept(integer);
    case TypeKind::IntType:
    case TypeKind::SymIntType:
      return to_integer(object, tracing, integer) && accept(integer);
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
        if (!to_integer(PySequence_Fast_GET_ITEM(object, i), tracing, integer)) return false;
        sizes.push_back(integer);
      }
      return accept(std::move(sizes));
    }
    default:
      return false;
  }
}

torch::jit::Value* traced(torch::jit::Graph& graph, PyObject* object, const IValue& value) {
  if (value.isTensor()) return tracer::getValueTrace(value);
  if (object && THPVariable_Check(object)) {
    return graph.insert(c10::aten::Int, {tracer::getValueTrace(THPVariable_Unpack(object))});
  }
  if (!object || !value.isList()) return graph.insertConstant(value);
  std::vector<torch::jit::Value*> sizes;
  for (const IValue& size : value.toListRef()) {
    sizes.push_back(traced(graph, PySequence_Fast_GET_ITEM(object, sizes.size()), size));
  }
  return graph.insertNode(graph.createList(c10::IntType::get(), sizes))->output();
}

void call_and_record(const Callee& callee, torch::jit::Stack& stack, PyObject* const* objects,
                     size_t count) {
  torch::jit::Graph& graph = *tracer::getTracingState()->graph;
  torch::jit::Node* node = graph.create(c10::Symbol::fromQualString(callee.op.schema().name()), 0);
  tracer::recordSourceLocation(node);
  for (size_t i = 0; i < stack.size(); ++i) {
    node->addInput(traced(graph, i < count ? objects[i] : nullptr, stack[i]));
  }
  graph.insertNode(node);
  {
    const auto resume = c10::make_scope_exit(tracer::pauseTracing());
    callee.op.callBoxed(stack);
  }
  if (!stack.empty()) tracer::addOutput(node, stack.back().toTensor());
}

// As torch's factories do. Until then, torch.manual_seed has not reached CUDA's generator.
void initialise_cuda_if_named(PyObject* const* objects, Py_ssize_t count) {
  for (PyObject* object : std::span(objects, count)) {
    if (THPDevice_Check(object) && reinterpret_cast<THPDevice*>(object)->device.is_cuda()) {
      torch::utils::device_lazy_init(at::kCUDA);
    }
  }
}

PyObject* call(PyObject* capsule, PyObject* const* objects, Py_ssize_t given, PyObject* keywords) {
  HANDLE_TH_ERRORS
  initialise_cuda_if_named(objects, given + (keywords ? PyTuple_GET_SIZE(keywords) : 0));
  const auto& callee = *static_cast<const Callee*>(PyCapsule_GetPointer(capsule, nullptr));
  const auto& arguments = callee.op.schema().arguments();
  const auto count = static_cast<size_t>(given);
  const bool tracing = tracer::isTracing();
  torch::jit::Stack stack;
  stack.reserve(arguments.size());
  bool direct = !keywords && count <= arguments.size() && !at::impl::torch_function_mode_enabled();
  for (size_t i = 0; direct && i < arguments.size(); ++i) {
    if (i < count) {
      direct = push(stack, callee.slots[i], objects[i], tracing);
    } else if ((direct = arguments[i].default_value().has_value())) {
      stack.push_back(*arguments[i].default_value());
    }
  }
  if (!direct) return PyObject_Vectorcall(callee.general.ptr(), objects, given, keywords);

  if (tracing) {
    call_and_record(callee, stack, objects, count);
  } else {
    const py::gil_scoped_release released;
    callee.op.callBoxed(stack);
  }
  if (stack.empty()) Py_RETURN_NONE;
  return THPVariable_Wrap(std::move(stack.back()).toTensor());
  END_HANDLE_TH_ERRORS
}

// `general` is torch's own function for the op.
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

}  // namespace

PYBIND11_MODULE(_direct_call, module) { module.def("make_caller", make_caller); }
