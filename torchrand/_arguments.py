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
    Step = Union[int, Sequence[int], np.ndarray[Any, Any], Tensor, None]
else:  # TorchScript needs the narrow types
    Shape = List[int]
    Device = torch.device
    Step = Union[int, Tensor, None]

Parameter = Union[int, float, Tensor]
OptionalParameter = Union[int, float, Tensor, None]
Seeds = Tuple[int, int, Optional[int], Optional[Tensor], Optional[torch.Generator]]
Devices = Tuple[Optional[torch.device], Optional[torch.device]]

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
    if hasattr(shape, "tolist"):  # a tensor, or NumPy's array or integer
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


def _script_steps(step: Step) -> Tuple[Optional[int], Optional[Tensor]]:
    if step is None:
        return None, None
    if isinstance(step, Tensor):
        return None, step
    return step, None  # type: ignore[return-value]


@scripted_as(_script_steps)
def _steps(step: Any) -> Tuple[Optional[int], Optional[Tensor]]:
    if step is None or isinstance(step, Tensor):
        return None, step
    if isinstance(step, np.ndarray) and step.ndim > 0:
        return None, torch.from_numpy(step.copy())  # which is writable and has no negative stride
    if isinstance(step, (list, tuple, range)):
        each = [signed("step", value) for value in step]
        return None, torch.tensor(each, dtype=torch.int64, device="cpu")
    return signed("step", step), None


def _script_seeds(
    seed: int,
    seed2: int,
    step: Step,
    options: Optional[Options],
    generator: Optional[torch.Generator],
) -> Seeds:
    if options is not None and generator is not None:
        raise ValueError("torchrand: options and generator cannot both be given")
    seed, seed2 = seed_pair(seed, seed2, options)
    number, tensor = _steps(step)
    return seed, seed2, number, tensor, generator


@scripted_as(_script_seeds)
def seeds(seed: Any, seed2: Any, step: Any, options: Any, generator: Any) -> Seeds:
    """A schema's `seed, seed2, step, step_tensor, generator`."""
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
        return seed, seed2, step, None, generator
    return _script_seeds(seed, seed2, step, options, generator)


def _traced_seeds(seed: Any, seed2: Any, step: Any, options: Any, generator: Any) -> Seeds:
    if not symbolic_tracer():
        seed, *rest = _script_seeds(seed, seed2, step, options, generator)
        return watched(seed), *rest  # type: ignore[return-value]
    if isinstance(options, Options):  # which a graph cannot hold
        (seed, seed2, *_), options = _script_seeds(seed, seed2, None, options, generator), None
    return _parts(recorded(seeds, seed, seed2, step, options, generator), 5)


def _script_devices(device: Optional[torch.device]) -> Devices:
    return device, None


@scripted_as(_script_devices)
def devices(device: Optional[Device]) -> Devices:
    """A schema's `device, default_device`."""
    if device is None:
        # Custom ops do not see `with torch.device(...)`, and asking for the default is slow.
        return None, torch.empty(0).device if has_torch_function_mode() else None
    if isinstance(device, Proxy):
        return _parts(recorded(devices, device), 2)
    device = torch.device(device)
    if not _is_compiling() and device.type == "cuda" and not torch.cuda.is_initialized():
        # This starts CUDA. Until then, torch.manual_seed has not reached its generator.
        torch.empty(0, device=device)
    return device, None
