"""The draws that models make: normal, exponential, Bernoulli, dropout and tokens."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import peers
import torch
from cases import FLOATS, Case, Race, label, wrapped
from timing import Work
from torch import Tensor

import torchrand as tr

N = 1_000_003


def filling(name: str, numpys: str, packs: str, dtype: torch.dtype) -> Race:
    out = torch.zeros(N, dtype=dtype)
    rivals = {"torch": getattr(out, name)} | peers.from_numpy_and_randompack(
        out, True, numpys, packs
    )
    return Race(N, {"in place": partial(getattr(tr, name), out)}, rivals, partial(out.fill_, 1))


def coins() -> Race:
    out = torch.zeros(N, dtype=torch.bool)
    rivals: dict[str, Work] = {
        "torch": lambda: torch.empty_like(out).bernoulli_(0.3),
        "NumPy": lambda: peers.NUMPY.random(N, np.float32) < 0.3,
    }
    if randompack := peers.optional("randompack"):
        source = randompack.Rng()
        rivals["randompack"] = lambda: source.unif(N, dtype=np.float32) < 0.3
    return Race(N, {"function": partial(tr.bernoulli, [N], 0.3)}, rivals, out.clone)


def dropping(x: Tensor, mask_dims: list[int] | None = None) -> Race:
    gradient = torch.ones_like(x.requires_grad_())

    def both_passes(function: Callable[[Tensor], Tensor]) -> Work:
        return lambda: torch.autograd.grad(function(x), x, gradient)

    def ours(x: Tensor) -> Tensor:
        return tr.dropout(x, 0.1, True, mask_dims)

    def theirs(x: Tensor) -> Tensor:
        if mask_dims is None:
            return torch.nn.functional.dropout(x, 0.1)
        return x * x.new_empty([len(x)] + [1] * (x.dim() - 1)).bernoulli_(0.9).div_(0.9)

    interfaces, rivals = {"function": both_passes(ours)}, {"torch": both_passes(theirs)}
    if "compiled" not in peers.skipped:
        interfaces["compiled"] = both_passes(torch.compile(ours, fullgraph=True))
        rivals["torch.compile"] = both_passes(torch.compile(theirs))
    return Race(x.numel(), interfaces, rivals, both_passes(lambda x: x * 2))


def by_recipe(logits: Tensor) -> Tensor:
    sums = logits.softmax(-1).cumsum(-1)
    return torch.searchsorted(sums, torch.rand(len(logits), 1, device=logits.device) * sums[:, -1:])


def tokens(rows: int, classes: int) -> Race:
    logits = 3 * torch.randn(rows, classes)
    rivals = {
        "cumsum recipe": partial(by_recipe, logits),
        "torch": lambda: logits.softmax(-1).multinomial(1),
    }
    return Race(logits.numel(), {"function": partial(tr.categorical, logits)}, rivals, logits.max)


def weighted(samples: int, replacement: bool) -> Race:
    weights = torch.rand(N)
    chances = (weights.double() / weights.double().sum()).numpy()
    rivals: dict[str, Work] = {
        "torch": partial(torch.multinomial, weights, samples, replacement),
        "NumPy": partial(peers.NUMPY.choice, N, samples, replacement, chances),
    }
    if not replacement:
        rivals["topk recipe"] = lambda: (weights / torch.rand(N).log_()).topk(
            samples, largest=False
        )
    return Race(N, {"function": partial(tr.multinomial, weights, samples, replacement)}, rivals)


def draw_cases() -> Iterator[Case]:
    for dtype in FLOATS:
        build = partial(filling, "normal_", "standard_normal", "normal", dtype)
        yield Case(f"normal_ {label(dtype)}", build, 1.5 if dtype == torch.float64 else 3)
        build = partial(filling, "exponential_", "standard_exponential", "exp", dtype)
        yield Case(f"exponential_ {label(dtype)}", build, 2)
    yield Case("bernoulli", coins, 6)
    for dtype in (torch.float32, torch.bfloat16):
        yield Case(f"dropout {label(dtype)}", lambda d=dtype: dropping(torch.randn(N, dtype=d)), 8)
    yield Case("dropout channels-last", lambda: dropping(torch.randn(5, 56, 56, 64).movedim(3, 1)))
    yield Case("dropout of whole samples", lambda: dropping(torch.randn(13, 197, 384), [0]))
    for shape in [(1, 32_000), (32, 32_000), (1, 150_000), (7, 50_257), (256, 150_000)]:
        yield Case(f"categorical {shape}", partial(tokens, *shape), 4)
    for shape in [(100_000, 10), (4096, 256)]:
        yield Case(f"categorical {shape}", partial(tokens, *shape))
    yield Case("multinomial 1e6 with replacement", partial(weighted, N, True), 5)
    yield Case("multinomial 1000 without replacement", partial(weighted, 1000, False), 5)


def through_each_interface(op: str, size: int) -> Race:
    x = torch.rand(max(size, 2))
    function, rival, *module = {
        "normal": (
            partial(tr.normal, [size]),
            partial(torch.randn, size),
            tr.nn.RandomNormal,
            [size],
        ),
        "exponential": (partial(tr.exponential, [size]), lambda: torch.empty(size).exponential_()),
        "bernoulli": (partial(tr.bernoulli, [size]), lambda: torch.empty(size).bernoulli_()),
        "dropout": (partial(tr.dropout, x), partial(torch.dropout, x, 0.5, True), tr.nn.Dropout, x),
        "categorical": (partial(tr.categorical, x), lambda: x.softmax(0).multinomial(1)),
        "multinomial": (partial(tr.multinomial, x, 2), partial(x.multinomial, 2)),
    }[op]
    ours: dict[str, Work] = {"function": function}
    if module:
        ours |= wrapped(lambda: function(), partial(module[0], seed=1), module[1])
    elif "compiled" not in peers.skipped:
        ours["compiled"] = torch.compile(lambda: function(), fullgraph=True, dynamic=False)
    return Race(size, ours, {"torch": rival})


def draw_surface(sizes: list[int]) -> Iterator[Case]:
    for size in sizes:
        for op in ("normal", "exponential", "bernoulli", "dropout", "categorical", "multinomial"):
            yield Case(
                f"surface {op} float32 {size:.0e}", partial(through_each_interface, op, size)
            )
