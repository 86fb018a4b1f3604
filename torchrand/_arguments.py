"""From what users pass to what the schemas take. A small call spends half its time here."""

import numbers
from typing import TYPE_CHECKING, Any, List, Optional, Tuple, Union

import numpy as np
import torch
from torch import Tensor
from torch.fx import Proxy

from torchrand._compat import (
    has_torch_function_mode,
    is_compiled_in,
    may_be_tracing,
    symbolic_tracer,
)
from torchrand._script import scripted_as
from torchrand._tracing import recorded, watched
from torchrand.options import Options, fits_in_int64, seed_pair, signed

if TYPE_CHECKING:
    from collections.abc import Sequence

    Shape = Union[Sequence[int], int, Tensor]
    Device = Union[torch.device, str, int]
    Seed = Union[int, Sequence[int], np.ndarray[Any, Any], Tensor]
    Step = Optional[Seed]
else:  # TorchScript needs the narrow types
    Shape = List[int]
    Device = torch.device
    Seed = Union[int, Tensor]
    Step = Union[int, Tensor, None]

Parameter = Union[int, float, Tensor]
OptionalParameter = Union[int, float, Tensor, None]
MaybeTensor = Optional[Tensor]
Seeds = Tuple[
    int, int, Optional[int], MaybeTensor, Optional[torch.Generator], MaybeTensor, MaybeTensor
]

_is_compiling = torch.compiler.is_dynamo_compiling


def _parts(proxy: Any, count: int) -> Any:
    return tuple(proxy[index] for index in range(count))


def _script_sizes(shape: List[int]) -> List[int]:
    return shape


@scripted_as(_script_sizes)
def sizes(shape: Any) -> Any:
    if isinstance(shape, (tuple, list)):
        return [integer(size) for size in shape] if _is_compiling() else shape
    if isinstance(shape, Proxy):
        return recorded(sizes, shape)
    if isinstance(shape, (Tensor, np.ndarray, np.integer)):
        if shape.ndim > 1 or (isinstance(shape, Tensor) and shape.is_floating_point()):
            raise TypeError(
                f"torchrand: shape must be a list of sizes, got {shape.dtype} values of shape "
                f"{list(shape.shape)}. For a result like x, pass x.shape and then the parameters."
            )
        shape = shape.tolist()
    return [shape] if isinstance(shape, (int, torch.SymInt)) else shape


def integer(value: Any) -> Any:
    """torch's parser takes NumPy's integers, but the compiler turns them into arrays."""
    return torch.as_tensor(value).item() if isinstance(value, np.ndarray) else value


# An archive that declares the optional number which this returns fails to load, so it is inferred.
def _script_parameter(value: OptionalParameter):  # noqa: ANN202
    if value is None:
        number, tensor = None, None
    elif isinstance(value, Tensor):
        number, tensor = None, value
    else:
        number, tensor = value, None
    return number, tensor


@scripted_as(_script_parameter)
def parameter(value: Any) -> tuple[Any, Optional[Tensor]]:
    """A schema's `Scalar? x, Tensor? x_tensor`.

    A number beside a tensor is a placeholder. It says that the tensor only carries a number through
    the compiler, which would otherwise compile each new value in.
    """
    if value is None:
        return None, None
    if isinstance(value, float):
        if _is_compiling() and not is_compiled_in(value):
            return 0, torch.ones((), dtype=torch.float64, device="cpu") * value
        return value, None
    if isinstance(value, int):
        return value if fits_in_int64(value) else float(value), None
    if isinstance(value, Tensor):
        return None, value
    if isinstance(value, np.ndarray) and value.ndim == 0:  # as the compiler sees NumPy's scalars
        return 0, torch.from_numpy(value)
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value), None
    return _parts(recorded(parameter, value), 2) if isinstance(value, Proxy) else (value, None)


def _script_split(name: str, value: Step) -> Tuple[Optional[int], MaybeTensor]:
    if value is None:
        return None, None
    if isinstance(value, Tensor):
        return None, value
    return value, None  # type: ignore[return-value]


@scripted_as(_script_split)
def _split(name: str, value: Any) -> Tuple[Optional[int], MaybeTensor]:
    """A seed or a step as a number or as a tensor."""
    if isinstance(value, Tensor) or (value is None and name == "step"):
        return None, value
    if isinstance(value, np.ndarray) and value.ndim > 0:
        return None, torch.from_numpy(value.copy())  # which is writable and has no negative stride
    if isinstance(value, (list, tuple, range)):
        each = [signed(name, part) for part in value]
        return None, torch.tensor(each, dtype=torch.int64, device="cpu")
    return signed(name, value), None


def _script_seeds(
    seed: Seed,
    seed2: Seed,
    step: Step,
    options: Optional[Options],
    generator: Optional[torch.Generator],
) -> Seeds:
    first, first_tensor = _split("seed", seed)
    second, second_tensor = _split("seed2", seed2)
    if options is not None:
        if generator is not None:
            raise ValueError("torchrand: options and generator cannot both be given")
        if first is None or second is None:
            raise ValueError("torchrand: options cannot be given with a tensor of seeds")
    pair = seed_pair(0 if first is None else first, 0 if second is None else second, options)
    step_number, step_tensor = _split("step", step)
    return pair[0], pair[1], step_number, step_tensor, generator, first_tensor, second_tensor


@scripted_as(_script_seeds)
def seeds(seed: Any, seed2: Any, step: Any, options: Any, generator: Any) -> Seeds:
    """A schema's `seed, seed2, step, step_tensor, generator, seed_tensor, seed2_tensor`."""
    if _is_compiling():
        return _script_seeds(seed, seed2, step, options, generator)
    if may_be_tracing():
        return _traced_seeds(seed, seed2, step, options, generator)
    if (
        type(seed) is int is type(seed2)
        and options is None
        and 0 <= seed | seed2 < 2**63
        and (step is None or (type(step) is int and -(2**63) <= step < 2**63))
    ):
        return seed, seed2, step, None, generator, None, None
    return _script_seeds(seed, seed2, step, options, generator)


def _traced_seeds(seed: Any, seed2: Any, step: Any, options: Any, generator: Any) -> Seeds:
    if not symbolic_tracer():
        seed, *rest = _script_seeds(seed, seed2, step, options, generator)
        return watched(seed), *rest  # type: ignore[return-value]
    if isinstance(options, Options):  # which a graph cannot hold
        (seed, seed2, *_), options = _script_seeds(seed, seed2, None, options, generator), None
    return _parts(recorded(seeds, seed, seed2, step, options, generator), 7)


def _script_dtype(dtype: Optional[torch.dtype]) -> Optional[torch.dtype]:
    return dtype


@scripted_as(_script_dtype)
def checked_dtype(dtype: Any) -> Any:
    """torch's parser would read a misplaced seed or bound as the number of a dtype."""
    if dtype is not None and not isinstance(dtype, (torch.dtype, Proxy)):
        raise TypeError(f"torchrand: dtype must be a torch.dtype, got {dtype!r}")
    return dtype


def _script_device(device: Optional[torch.device]) -> Optional[torch.device]:
    return device


@scripted_as(_script_device)
def started(device: Any) -> Optional[torch.device]:
    """The device, ready for a draw."""
    if device is None:
        return None
    if isinstance(device, Proxy):
        return recorded(started, device)
    device = torch.device(device)
    if not _is_compiling() and device.type == "cuda" and not torch.cuda.is_initialized():
        # This starts CUDA. Until then, torch.manual_seed has not reached its generator.
        torch.empty(0, device=device)
    return device


def placed(rng: Seeds, dtype: Optional[torch.dtype], device: Optional[Device]):  # noqa: ANN202
    """The seeds of an op that makes a new tensor, with its `dtype, device, default_device`."""
    seed, seed2, step, step_tensor, generator, seed_tensor, seed2_tensor = rng
    dtype = checked_dtype(dtype)
    chosen: Optional[torch.device] = None
    default: Optional[torch.device] = None
    if device is not None:
        chosen = started(device)
    if not torch.jit.is_scripting():
        # Custom ops do not see `with torch.device(...)`, and asking for the default is slow.
        if device is None and has_torch_function_mode():
            default = torch.empty(0).device
    return (
        seed, seed2, step, step_tensor, generator, dtype, chosen, default, seed_tensor, seed2_tensor
    )  # fmt: skip
