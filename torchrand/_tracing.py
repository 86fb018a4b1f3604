"""Records calls for torch.fx and torch.jit.trace.

Left to themselves, the first would turn a draw with constant arguments into a constant, and the
second cannot follow a traced size into a custom op.
"""

import operator
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torchrand import _compat


def refuse_onnx() -> None:
    if "torch.onnx" in sys.modules and torch.onnx.is_in_onnx_export():
        raise NotImplementedError(
            "torchrand's ops cannot be exported to ONNX, which has nothing that gives their "
            "values. Draw outside the model and pass the result in, or deploy with AOTInductor."
        )


def recorded(function: Callable[..., Any], *arguments: Any) -> Any:
    """Leaves the call to the torch.fx graph, which will know what its placeholders hold."""
    tracer = _compat.symbolic_tracer()
    assert tracer
    return tracer.create_proxy("call_function", function, arguments, {})


def watched(argument: Any) -> Any:
    """Stands for an int, and has the active tracer record the op that it is passed to."""
    if torch.jit.is_tracing():
        return _JitTraced(argument)
    return recorded(int, argument) if _compat.symbolic_tracer() else argument


class _JitTraced:
    def __init__(self, value: Any) -> None:
        self.value = value

    @classmethod
    def __torch_function__(cls, op: Any, types: Any, args: Any, kwargs: Any = None) -> Tensor:
        refuse_onnx()
        schema, graph = _compat.schema_of(op), _compat.jit_graph()
        values = [argument.value if isinstance(argument, cls) else argument for argument in args]
        values += [argument.default_value for argument in schema.arguments[len(values) :]]
        are_tensors = ["Tensor" in str(argument.type) for argument in schema.arguments]

        def traced(value: Any, is_tensor: bool) -> Any:
            if isinstance(value, (list, tuple)):
                sizes = graph.create("prim::ListConstruct", [traced(v, False) for v in value])
                return graph.insertNode(sizes).output().setType(torch.ListType.ofInts())
            if not isinstance(value, Tensor):
                return graph.insertConstant(plain(value, is_tensor))
            if is_tensor:
                return _compat.jit_value_of(value)
            size = graph.create("aten::Int", [_compat.jit_value_of(value)])
            return graph.insertNode(size).output().setType(torch.IntType.get())

        def plain(value: Any, is_tensor: bool) -> Any:
            if isinstance(value, (list, tuple)):
                return [plain(size, False) for size in value]
            is_size = hasattr(value, "__index__") and not (is_tensor or isinstance(value, int))
            return operator.index(value) if is_size else value

        result = _compat.without_jit_tracing(lambda: op(*map(plain, values, are_tensors)))
        node = graph.insertNode(graph.create(schema.name, list(map(traced, values, are_tensors))))
        node.output().inferTypeFrom(result)
        _compat.set_jit_value(result, node.output())
        return result
