"""From what users pass to what the schemas take. A small call spends half its time here."""

import numbers
from typing import TYPE_CHECKING, Any, List, Optional, Tuple, Union

import torch
from torch import Tensor

from torchrand._script import scripted_as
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
Devices = Tuple[Optional[torch.device], Optional[torch.device]]

_is_compiling = torch.compiler.is_dynamo_compiling
_has_torch_function_mode = torch._C._is_torch_function_mode_enabled


def _script_sizes(shape: List[int]) -> List[int]:
    return shape


@scripted_as(_script_sizes)
def sizes(shape: Any) -> Any:
    if isinstance(shape, (tuple, list)):
        return shape
    if hasattr(shape, "tolist"):  # a tensor, or NumPy's array or integer
        shape = shape.tolist()
    return [shape] if isinstance(shape, (int, torch.SymInt)) else shape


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
    """A schema's `Scalar? x, Tensor? x_tensor`."""
    if value is None:
        return None, None
    if isinstance(value, float):
        if _is_compiling() and not torch.fx.experimental.symbolic_shapes.has_static_value(value):
            # As a number it would be compiled in, anew for each value. The placeholder beside
            # the tensor tells the op that this is still only a number.
            return 0, torch.ones((), dtype=torch.float64, device="cpu") * value
        return value, None
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**63 else float(value), None
    if isinstance(value, Tensor):
        return None, value
    if isinstance(value, numbers.Real):  # NumPy's scalars
        return int(value) if isinstance(value, numbers.Integral) else float(value), None
    return value, None


def seeds(
    seed: int,
    seed2: int,
    step: Step,
    options: Optional[Options],
    generator: Optional[torch.Generator],
) -> Seeds:
    """A schema's `seed, seed2, step, step_tensor, generator`."""
    if options is not None:
        if not isinstance(options, Options):
            raise TypeError(f"torchrand: options must be a torchrand.Options, got {options}")
        if generator is not None:
            raise ValueError("torchrand: options and generator cannot both be given")
        if seed != 0 or seed2 != 0:
            raise ValueError(f"torchrand: options cannot be given with seed={seed}, seed2={seed2}")
        seed, seed2 = options._seed, options._seed2
    seed = signed("seed", seed) if seed != 0 else 0
    seed2 = signed("seed2", seed2) if seed2 != 0 else 0
    if step is None:
        return seed, seed2, None, None, generator
    if isinstance(step, Tensor):
        return seed, seed2, None, step, generator
    return seed, seed2, signed("step", step), None, generator


def _script_devices(device: Optional[torch.device]) -> Devices:
    return device, None


@scripted_as(_script_devices)
def devices(device: Optional[Device]) -> Devices:
    """A schema's `device, default_device`."""
    if device is not None:
        return torch.device(device), None
    # Custom ops do not see `with torch.device(...)`, and asking for the default is slow.
    return None, torch.empty(0).device if _has_torch_function_mode() else None
