"""What every op instance has: its seeds and its position."""

from typing import Any

import torch
from torch import Tensor

from torchrand._arguments import seeds
from torchrand.options import Options


class OpInstance(torch.nn.Module):
    __constants__ = ("OP_NAME",)
    OP_NAME: str
    step: Tensor

    def __init__(self, seed: int = 0, seed2: int = 0, options: Options | None = None) -> None:
        super().__init__()
        # Attributes, since DistributedDataParallel would overwrite buffers with rank 0's.
        self.seed, self.seed2 = seeds(seed, seed2, None, options, None)[:2]
        # Without seeds the buffer only follows .to(device), and is not saved.
        is_seeded = self.seed != 0 or self.seed2 != 0
        self.register_buffer("step", torch.zeros((), dtype=torch.int64), persistent=is_seeded)

    def _set_parameters(self, **parameters: Any) -> None:
        for name, value in parameters.items():
            if isinstance(value, Tensor) and not isinstance(value, torch.nn.Parameter):
                self.register_buffer(name, value)
            else:
                setattr(self, name, value)

    @torch.jit.export
    def reset_parameters(self) -> None:
        """Rewinds to the first run. Call it after `to_empty()`."""
        self.step.zero_()

    def extra_repr(self) -> str:
        settings = {name: value for name, value in vars(self).items() if name[0] != "_"}
        del settings["training"]
        return ", ".join(f"{name}={value}" for name, value in settings.items())
