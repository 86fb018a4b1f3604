"""What every op instance has: its seeds and its position."""

from collections.abc import Callable
from typing import Any, Tuple

import torch
from torch import Tensor

from torchrand._compat import LOADED_MARK, may_be_tracing
from torchrand._tracing import watched
from torchrand.options import Options, seed_pair


class OpInstance(torch.nn.Module):
    __constants__ = ["OP_NAME"]  # noqa: RUF012
    OP_NAME: str
    step: Tensor

    def __init__(self, seed: int = 0, seed2: int = 0, options: Options | None = None) -> None:
        super().__init__()
        # Attributes, since DistributedDataParallel would overwrite buffers with rank 0's.
        self.seed, self.seed2 = seed_pair(seed, seed2, options)
        self.register_buffer("step", torch.zeros((), dtype=torch.int64))

    def _set_parameters(self, **parameters: Any) -> None:
        for name, value in parameters.items():
            if isinstance(value, Tensor) and not isinstance(value, torch.nn.Parameter):
                self.register_buffer(name, value)
            else:
                # TorchScript knows none of NumPy's scalars.
                is_numpy = getattr(value, "shape", None) == () and not isinstance(value, Tensor)
                setattr(self, name, value.item() if is_numpy else value)

    def _position_and_seeds(self) -> Tuple[Tensor, int, int]:
        if not torch.jit.is_scripting():
            if not torch.compiler.is_dynamo_compiling() and may_be_tracing():
                return self.step, watched(self.seed), self.seed2
        return self.step, self.seed, self.seed2

    @torch.jit.export
    def reset_parameters(self) -> None:
        """Rewinds to the first run."""
        self.step.zero_()

    def extra_repr(self) -> str:
        settings = {name: value for name, value in vars(self).items() if name[0] != "_"}
        del settings["training"]
        return ", ".join(f"{name}={value}" for name, value in settings.items())

    # The rest keeps `step` a count, whichever way the module is moved, cast or loaded.

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> "OpInstance":
        before = self.step
        super()._apply(fn, recurse)
        if self.step is not before:  # to_empty() leaves garbage, and type() a float
            count = torch.zeros_like(before, device="cpu") if before.is_meta else before
            self._buffers["step"] = count.to(self.step.device)
        return self

    def _load_from_state_dict(
        self, state: dict[str, Any], prefix: str, metadata: dict[str, Any], *rest: Any
    ) -> None:
        if prefix + "step" not in state:
            needs_memory = self.step.is_meta and metadata.get("assign_to_params_buffers")
            device = "cpu" if needs_memory else None
            state[prefix + "step"] = torch.zeros_like(self.step, device=device)
        super()._load_from_state_dict(state, prefix, metadata, *rest)
        vars(self).pop("_may_be_garbage", None)

    def __setattr__(self, name: str, value: Any) -> None:
        # from_pretrained gives a buffer that the checkpoint lacks empty memory, and later marks the
        # module as done.
        if name == "step" and self.step.is_meta and not hasattr(value, LOADED_MARK):
            vars(self)["_may_be_garbage"] = True
        if name == LOADED_MARK and vars(self).pop("_may_be_garbage", False):
            self.reset_parameters()
        super().__setattr__(name, value)
