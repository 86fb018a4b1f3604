"""The truncated normal distribution in a training loop, against torchrl's where it is installed."""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import peers
import torch
from cases import Case, Race
from torch import Tensor
from torch.distributions import Independent

import torchrand as tr

SHAPES = [(256, 6), (4096, 21)]


def ours(loc: Tensor, scale: Tensor) -> Independent:
    """Like torchrl's, it sums over an action's dimensions and validates nothing."""
    law = tr.distributions.TruncatedNormal(loc, scale, -1.0, 1.0, validate_args=False)
    return Independent(law, 1, validate_args=False)


def policy_loss(policy: Any) -> Tensor:
    action = policy.rsample()
    return policy.log_prob(action).mean() + action.mean()


def entropy_loss(policy: Any) -> Tensor:
    return policy.entropy().mean()


def training_step(loss: Callable[[Any], Tensor], shape: tuple[int, int], device: str) -> Race:
    """Each step makes a new distribution, since torchrl does much of its work then."""
    loc = torch.randn(shape, device=device).mul(0.5).requires_grad_()
    scale = torch.rand(shape, device=device).add(0.1).requires_grad_()

    def step(make_policy: Callable[[Tensor, Tensor], Any]) -> object:
        return torch.autograd.grad(loss(make_policy(loc, scale)), [loc, scale])

    rivals = {}
    if peers.optional("torchrl"):
        theirs = importlib.import_module("torchrl.modules").TruncatedNormal
        rivals["torchrl"] = partial(step, partial(theirs, low=-1.0, high=1.0))
    return Race(loc.numel(), {"distribution": partial(step, ours)}, rivals)


def targets(device: str) -> Iterator[Case]:
    for name, loss in [("policy step", policy_loss), ("entropy and backward", entropy_loss)]:
        for shape in SHAPES:
            build = partial(training_step, loss, shape, device)
            yield Case(f"{name}, {list(shape)}", build, speedup=2 if device == "cpu" else None)
