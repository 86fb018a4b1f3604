"""Everything that the Python side takes from the internals of torch and transformers.

tests/test_compat.py fails if one of these changes its meaning.
"""

import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet
from torch._functorch.pyfunctorch import retrieve_current_functorch_interpreter
from torch.fx import _symbolic_trace

has_torch_function_mode = torch._C._is_torch_function_mode_enabled
is_all_true = torch._is_all_true


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


# Ops


def op_names(namespace: str) -> list[str]:
    names = torch._C._dispatch_get_all_op_names()
    return sorted(name.partition("::")[2] for name in names if name.startswith(f"{namespace}::"))


def schema_of(op: Any) -> Any:
    return op.default._schema


def replace_parser(op: Any, make_parser: Callable[[Any], Any]) -> None:
    """An op's hash may follow its parser, so this has to precede every other use of the op."""
    for entry in (op.default, op):
        entry._op = make_parser(entry._op)
    torch.jit._builtins._register_builtin(op._op, schema_of(op).name)


# Tracers


_is_jit_tracing = torch._C._is_tracing


def may_be_tracing() -> bool:
    """Quick enough for every call. False rules out torch.fx and torch.jit.trace."""
    return _symbolic_trace.CURRENT_PATCHER is not None or _is_jit_tracing()


def symbolic_tracer() -> torch.fx.Tracer | None:
    """The torch.fx tracer on this thread, unless it is one that sees every op by itself."""
    for frame in _callers():
        if frame.f_code.co_name == "trace" and frame.f_globals is vars(_symbolic_trace):
            is_make_fx = torch.fx.experimental.proxy_tensor.get_proxy_mode() is not None
            return None if is_make_fx else frame.f_locals["self"]
    return None


def jit_graph() -> Any:
    return torch._C._get_tracing_state().graph()


_untyped: Any = torch._C
jit_value_of = _untyped._get_value_trace
set_jit_value = _untyped._set_value_trace


def without_jit_tracing(work: Callable[[], Any]) -> Any:
    state = torch._C._get_tracing_state()
    _untyped._set_tracing_state(None)
    try:
        return work()
    finally:
        _untyped._set_tracing_state(state)


def holds_or_unknown(condition: Any) -> bool:
    """For a condition on a size that may depend on a tensor's values."""
    return torch.fx.experimental.symbolic_shapes.guard_or_true(condition)


def is_compiled_in(number: float) -> bool:
    return torch.fx.experimental.symbolic_shapes.has_static_value(number)


# Compilers


def keep_when_unused(op: Any) -> None:
    torch.fx.node.has_side_effect(op.default)


def on_each_graph_node(op: Any, visit: Callable[[torch.fx.Node], None]) -> None:
    """Calls `visit` whenever a compiler or an exporter records the op."""
    from torch.fx.experimental.proxy_tensor import ProxyTorchDispatchMode, get_proxy_slot

    @op.default.py_impl(ProxyTorchDispatchMode)
    def record(mode: Any, *args: Any, **kwargs: Any) -> Tensor:
        result = mode.__torch_dispatch__(op.default, (), args, kwargs)
        visit(get_proxy_slot(result, mode.tracer).proxy.node)
        return result


def save_for_backward(node: torch.fx.Node) -> bool:
    """Keeps the partitioner from recomputing the node. Returns whether that could be done."""
    from torch._functorch import config
    from torch.utils.checkpoint import CheckpointPolicy

    node.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    # A budget of exactly 0 saves the inputs alone. Any node may overrule the global one.
    if config.activation_memory_budget == 0:
        node.meta.setdefault("memory_budget", sys.float_info.min)
    regional = node.meta.get("custom", {}).get("_region_activation_memory_budget")
    return regional != 0 and node.meta.get("memory_budget") != 0


def is_in_checkpoint(node: torch.fx.Node) -> bool:
    return "recompute" in node.meta


def recompute_with_generator_restored(node: torch.fx.Node) -> None:
    from torch.utils.checkpoint import CheckpointPolicy

    node.meta["recompute"] = CheckpointPolicy.MUST_RECOMPUTE


def backward_caller() -> int:
    """What autograd has called on this thread, as a `Caller` of python_hooks.h."""
    hook, custom_backward, checkpoint = range(3)
    caller = hook
    for frame in _callers():
        module = frame.f_globals.get("__name__")
        if module == "torch.utils.checkpoint":
            return checkpoint
        if module == "torch.autograd.function":
            caller = custom_backward
        if frame.f_code.co_name == "_engine_run_backward":
            break
    return caller


# torch.func

is_batched = torch._C._functorch.is_batchedtensor
is_transformed = torch._C._are_functorch_transforms_active


def current_vmap() -> Any:
    """Has `randomness()`, `batch_size()` and `level()`."""
    return retrieve_current_functorch_interpreter()


def outside_vmap_randomness() -> Any:
    return torch._C._ExcludeDispatchKeyGuard(DispatchKeySet(DispatchKey.FuncTorchVmapMode))


def batched(rows: Tensor, vmap: Any) -> Tensor:
    return torch._C._functorch._add_batch_dim(rows, 0, vmap.level())


# DTensor


def pieces_cut_within(placement: Any) -> int:
    """FSDP2 over tensor parallelism cuts within each of the pieces that the latter will take."""
    from torch.distributed.tensor.placement_types import Shard, _StridedShard

    if type(placement) is _StridedShard:
        return int(placement.split_factor)
    if type(placement) is not Shard:
        raise ValueError(f"torchrand: tensor has placement={placement}, which is not supported")
    return 1


# transformers

LOADED_MARK = "_is_hf_initialized"


def is_being_loaded(tensor: Tensor) -> bool:
    """Whether `from_pretrained` has filled the tensor and is now initialising the others.

    The mark stays afterwards, but only meanwhile does transformers replace `torch.nn.init`.
    """
    marked = getattr(tensor, LOADED_MARK, False) is True
    return marked and torch.nn.init.uniform_.__module__.startswith("transformers.")
