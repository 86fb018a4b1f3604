"""torch's own calls with `patch_torch()` on, against the same calls with it off."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib.util import find_spec

import torch
from cases import Case, Race
from timing import Within, Work
from torch.nn import functional

import torchrand as tr

LARGE = 10**6
# For LARGE elements on a CPU.
TARGETS = {
    **dict.fromkeys(["rand", "randn", "bernoulli_", "exponential_", "dropout"], 4),
    **dict.fromkeys(["multinomial", "multinomial with replacement"], 4),
    **dict.fromkeys(["randperm", "randint"], 2),
    "trunc_normal_ std=1": 30,
    "trunc_normal_ std=0.02": 6,
}


@contextmanager
def patched() -> Iterator[None]:
    tr.patch_torch()
    try:
        yield
    finally:
        tr.unpatch_torch()


def on_against_off(elements: int, work: Work) -> Race:
    return Race(elements, {"patched": Within(patched, work)}, {"torch": Within(nullcontext, work)})


def calls(n: int, device: str) -> dict[str, Work]:
    out, weights = torch.empty(n, device=device), torch.rand(n, device=device)
    leaf = torch.ones(n, device=device, requires_grad=True)
    where = {} if device == "cpu" else {"device": device}
    return {
        "rand": partial(torch.rand, n, **where),
        "randn": partial(torch.randn, n, **where),
        "uniform_": out.uniform_,
        "normal_": out.normal_,
        "normal of tensors": partial(torch.normal, weights, weights),
        "bernoulli_": partial(out.bernoulli_, 0.3),
        "bernoulli of a tensor": partial(torch.bernoulli, weights),
        "exponential_": out.exponential_,
        "dropout": partial(functional.dropout, weights, 0.1),
        "dropout and backward": lambda: torch.autograd.grad(
            functional.dropout(leaf, 0.1), leaf, weights
        ),
        "multinomial": partial(torch.multinomial, weights, 1),
        "multinomial with replacement": partial(torch.multinomial, weights, n, True),
        "multinomial without replacement": partial(torch.multinomial, weights, min(n, 1000)),
        "randperm": partial(torch.randperm, n, **where),
        "randint": partial(torch.randint, 100, (n,), **where),
        "random_ of floats": partial(out.random_, 100),
        "trunc_normal_ std=1": partial(torch.nn.init.trunc_normal_, out),
        "trunc_normal_ std=0.02": partial(torch.nn.init.trunc_normal_, out, std=0.02),
    }


def one_call(name: str, n: int, device: str) -> Race:
    return on_against_off(n, calls(n, device)[name])


def gpt2() -> torch.nn.Module:
    import transformers

    return transformers.GPT2LMHeadModel(transformers.GPT2Config())


def vit() -> torch.nn.Module:
    import timm

    return timm.create_model("vit_base_patch16_224")


def building(build: Callable[[], torch.nn.Module]) -> Race:
    return on_against_off(sum(weight.numel() for weight in build().parameters()), build)


def patch_cases(device: str) -> Iterator[Case]:
    on_cpu = device == "cpu"
    for name in calls(1, device):
        for n in (1, 16, LARGE):
            target = TARGETS.get(name) if n == LARGE else 0.9
            yield Case(
                f"patch {name} n={n}",
                partial(one_call, name, n, device),
                target if on_cpu else None,
            )
    for name, library, build, target in [
        ("GPT-2", "transformers", gpt2, 3),
        ("ViT-B", "timm", vit, 1.8),
    ]:
        if on_cpu and find_spec(library):
            yield Case(f"patch building {name}", partial(building, build), target)
