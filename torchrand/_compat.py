"""Everything that the Python side takes from the internals of torch and other libraries.

tests/test_compat.py fails if one of these changes its meaning.
"""

import contextlib
import ctypes
import multiprocessing
import random
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any

import numpy as np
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


@contextlib.contextmanager
def _wrapping(module: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Meanwhile, a call of the module's function goes to `wrapper(function, ...)`."""
    function = getattr(module, name)

    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(function, *args, **kwargs)

    setattr(module, name, wrapped)
    try:
        yield
    finally:
        setattr(module, name, function)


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


def runs_backward_for(thread: int) -> bool:
    """Whether this is one of autograd's own threads, and that one is waiting in `backward`."""
    frame = sys._current_frames().get(thread)
    return (
        frame is not None
        and frame.f_code.co_name == "_engine_run_backward"
        and torch._C._current_graph_task_id() != -1
        and isinstance(threading.current_thread(), threading._DummyThread)
    )


def never_compile(function: Any) -> Any:
    """As `torch.compiler.disable`, which takes a second to import and slows each call."""
    frames = _untyped._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    function._torchdynamo_disable, function._torchdynamo_disable_msg = True, None
    return function


# Global generators


def new_torch_twister_state() -> tuple[Tensor, Any, Any]:
    """A CPU generator's state that twists first, with views of its initial seed and 624 words."""
    memory = np.zeros(torch.default_generator.get_state().numel(), np.uint8)
    memory.view(np.int32)[2:4] = 1  # draws until the twist, and whether it is seeded
    fields = memory.view(np.uint64)
    return torch.frombuffer(memory, dtype=torch.uint8), fields[:1], fields[3:627]


def _twister_fields_at(address: Any) -> Any:
    return np.ctypeslib.as_array((ctypes.c_uint32 * 625).from_address(address))


def numpy_twister_fields(twister: np.random.MT19937) -> Any:
    """A view of the 624 words and then the position, which `state` takes 30 µs to copy."""
    return _twister_fields_at(twister.ctypes.state_address)


def _python_twister_fields(twister: random.Random) -> Any:
    """A view of the position and then the 624 words, or None if they are not found there."""
    header = object.__basicsize__
    if sys.implementation.name != "cpython" or random.Random.__basicsize__ < header + 4 * 625:
        return None
    fields = _twister_fields_at(id(twister) + header)
    *words, position = twister.getstate()[1]
    return fields if fields.tolist() == [position, *words] else None


_python_global: Any = random._inst
_python_fields = _python_twister_fields(_python_global)


def swap_python_generator(fields: Any, gaussian: float | None) -> tuple[Any, float | None]:
    """Sets `random`'s position and words, and its cached Gaussian, and returns those it had."""
    if _python_fields is None:  # the public way, which doubles the cost of a seeded block
        version, (*words, position), old_gaussian = random.getstate()
        random.setstate((version, (*fields[1:].tolist(), int(fields[0])), gaussian))
        return np.array([position, *words], np.uint32), old_gaussian
    old = _python_fields.copy(), _python_global.gauss_next
    _python_fields[:], _python_global.gauss_next = fields, gaussian
    return old


_numpy_global: Any = np.random.mtrand._rand
_quick_to_copy = np.random.SFC64(0)  # stands in while we get at the cached Gaussian beside it


def swap_numpy_generator(bits: Any, gaussian: float | None) -> tuple[Any, float | None]:
    """Sets the global bit generator and cached Gaussian, and returns those it had."""
    old_bits, _numpy_global._bit_generator = _numpy_global._bit_generator, _quick_to_copy
    state = _numpy_global.get_state(False)
    np.random.mtrand.set_bit_generator(bits)
    if gaussian is not None:
        _numpy_global._bit_generator = _quick_to_copy
        _numpy_global.set_state(state | {"has_gauss": 1, "gauss": gaussian})
        _numpy_global._bit_generator = bits
    return old_bits, state["gauss"] if state["has_gauss"] else None


class WhenCudaStarts(torch.cuda._LazySeedTracker):
    """Until `cancel`, has CUDA's start run `call` between the earlier seedings and the later."""

    def __init__(self, call: Callable[[], None]) -> None:
        super().__init__()
        self.call, self.earlier = call, torch.cuda._lazy_seed_tracker
        torch.cuda._lazy_seed_tracker = self

    def get_calls(self) -> list[Any]:
        return [*self.earlier.get_calls(), (self.call, []), *super().get_calls()]

    def cancel(self) -> None:
        """Forgets the later seedings too."""
        torch.cuda._lazy_seed_tracker = self.earlier


# torch.nn.init


def wrapping_trunc_normal(wrapper: Callable[..., Any]) -> contextlib.AbstractContextManager[None]:
    """Wraps what `trunc_normal_` calls, and so reaches those who have imported that name."""
    return _wrapping(torch.nn.init, "_no_grad_trunc_normal_", wrapper)


# multiprocessing


def hand_to_new_processes(name: str, value: object) -> None:
    """A spawned process unpickles the value after it imports the main module, and hands it on."""
    multiprocessing.current_process()._config[name] = value  # type: ignore[attr-defined]


# torch.func

is_batched = torch._C._functorch.is_batchedtensor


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


@contextlib.contextmanager
def handling_dtensor_ops(ops: Iterable[Any], handle: Callable[..., Any]) -> Iterator[None]:
    """Meanwhile `handle(op, args, kwargs)` gets those ops, and may answer NotImplemented."""
    from torch.distributed.tensor import DTensor

    dispatcher: Any = DTensor._op_dispatcher
    earlier = {op: dispatcher._custom_op_handlers.get(op) for op in ops}

    def put(op: Any, one: Any) -> None:
        dispatcher._custom_op_handlers[op] = one
        if one is None:
            del dispatcher._custom_op_handlers[op]

    def handler(op: Any, args: Any, kwargs: Any) -> Any:
        result = handle(op, args, kwargs)
        if result is not NotImplemented:
            return result
        put(op, earlier[op])  # DTensor's own way is open only to an op without a handler
        try:
            return op(*args, **kwargs)
        finally:
            put(op, handler)

    for op in earlier:
        put(op, handler)
    try:
        yield
    finally:
        for op, one in earlier.items():
            put(op, one)


def wrapping_dtensor_factories(
    wrapper: Callable[..., Any],
) -> contextlib.AbstractContextManager[None]:
    """Wraps what DTensor's `rand`, `ones` and so on call, with torch's factory first."""
    from torch.distributed.tensor import _api

    return _wrapping(_api, "_dtensor_init_helper", wrapper)


def is_tracing_collectives() -> bool:
    """True under a compiler, an exporter or fake tensors, where ranks cannot talk."""
    from torch.distributed._functional_collectives import _are_we_tracing

    return _are_we_tracing()


# transformers

LOADED_MARK = "_is_hf_initialized"


def is_being_loaded(tensor: Tensor) -> bool:
    """Whether `from_pretrained` has filled the tensor and is now initialising the others.

    The mark stays afterwards, but only meanwhile does transformers replace `torch.nn.init`.
    """
    marked = getattr(tensor, LOADED_MARK, False) is True
    return marked and torch.nn.init.uniform_.__module__.startswith("transformers.")


# Accelerate


def is_called_by_accelerates_loader() -> bool:
    """For the function that asks. That loader calls its data set's `set_epoch` on each pass."""
    return sys._getframe(2).f_globals.get("__name__") == "accelerate.data_loader"
