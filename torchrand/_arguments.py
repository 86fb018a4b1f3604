"""From what users pass to what the schemas take. One text serves eager, script and compile.

TorchScript skips the branches under `not torch.jit.is_scripting()`, which therefore hold all that
it cannot compile.
"""

import numbers
from typing import TYPE_CHECKING, Any, List, Optional, Tuple, Union

import torch
from torch import Tensor
from torch.jit import is_scripting

from torchrand.options import Options, signed

if TYPE_CHECKING:
    from collections.abc import Sequence

    Shape = Union[Sequence[int], int, Tensor]
    Device = Union[torch.device, str, int]
else:  # TorchScript needs the narrow types
    Shape = List[int]
    Device = torch.device

Parameter = Union[int, float, Tensor]
OptionalParameter = Union[int, float, Tensor, None]
Step = Union[int, Tensor, None]
Seeds = Tuple[int, int, Optional[int], Optional[Tensor], Optional[torch.Generator]]

_is_compiling = torch.compiler.is_dynamo_compiling
_has_torch_function_mode = torch._C._is_torch_function_mode_enabled


def _as_sizes(shape: Any) -> Any:
    if isinstance(shape, (tuple, list)):
        return shape
    if hasattr(shape, "tolist"):  # a tensor, or NumPy's array or integer
        shape = shape.tolist()
    return [shape] if isinstance(shape, (int, torch.SymInt)) else shape


def sizes(shape: Shape) -> List[int]:
    if not is_scripting():
        return _as_sizes(shape)
    return shape  # type: ignore[return-value]


def _split_parameter(value: Any) -> Any:
    if isinstance(value, float):
        if _is_compiling() and not torch.fx.experimental.symbolic_shapes.has_static_value(value):
            # As a number it would be compiled in, anew for each value. The placeholder beside
            # the tensor tells the op that this is still only a number.
            return 0, torch.ones((), dtype=torch.float64, device="cpu") * value
    elif isinstance(value, int):
        if value < -(2**63) or value >= 2**63:
            return float(value), None
    elif isinstance(value, Tensor):
        return None, value
    elif isinstance(value, numbers.Real):  # NumPy's scalars
        return int(value) if isinstance(value, numbers.Integral) else float(value), None
    return value, None


def parameter(value: OptionalParameter) -> Tuple[Union[int, float, None], Optional[Tensor]]:
    """A schema's `Scalar? x, Tensor? x_tensor`."""
    if not is_scripting():
        return _split_parameter(value)
    if isinstance(value, Tensor):
        return None, value
    return value, None


def seed_pair(seed: int, seed2: int, options: Optional[Options]) -> Tuple[int, int]:
    if not is_scripting() and not (options is None or isinstance(options, Options)):
        raise TypeError(f"torchrand: options must be a torchrand.Options, got {options!r}")
    if options is None:
        return signed("seed", seed), signed("seed2", seed2)
    if seed != 0 or seed2 != 0:
        raise ValueError(f"torchrand: options cannot be given with seed={seed}, seed2={seed2}")
    return options._seed, options._seed2


def seeds(
    seed: int,
    seed2: int,
    step: Step,
    options: Optional[Options],
    generator: Optional[torch.Generator],
) -> Seeds:
    """A schema's `seed, seed2, step, step_tensor, generator`."""
    if options is not None and generator is not None:
        raise ValueError("torchrand: options and generator cannot both be given")
    seed, seed2 = seed_pair(seed, seed2, options)
    if step is None:
        return seed, seed2, None, None, generator
    if isinstance(step, Tensor):
        return seed, seed2, None, step, generator
    return seed, seed2, signed("step", step), None, generator


def _as_devices(device: Any) -> Any:
    if device is not None:
        return torch.device(device), None
    # Custom ops do not see `with torch.device(...)`, and asking for the default is slow.
    return None, torch.get_default_device() if _has_torch_function_mode() else None


def devices(device: Optional[Device]) -> Tuple[Optional[torch.device], Optional[torch.device]]:
    """A schema's `device, default_device`."""
    if not is_scripting():
        return _as_devices(device)
    return device, None  # type: ignore[return-value]
