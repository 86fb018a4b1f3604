"""`torch.nn.init.trunc_normal_` under the patch. It is written in Python, and so has no kernel."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torchrand import _compat
from torchrand._patch.filling import try_to_fill


def installed() -> contextlib.AbstractContextManager[None]:
    return _compat.wrapping_trunc_normal(_trunc_normal_)


def _trunc_normal_(
    theirs: Callable[..., Tensor],
    tensor: Tensor,
    mean: Any,
    std: Any,
    a: Any,
    b: Any,
    generator: torch.Generator | None = None,
) -> Tensor:
    numbers = [mean, std, a, b]
    is_ours = (
        not torch.compiler.is_compiling()
        and all(isinstance(number, (int, float)) for number in numbers)
        and std > 0
        and a < b
    )
    if is_ours and try_to_fill("trunc_normal", tensor, numbers, generator):
        return tensor
    return theirs(tensor, mean, std, a, b, generator=generator)
