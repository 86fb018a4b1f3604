"""What is timed on a GPU, with the ops that most people use first."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import cases
import peers
import torch
from cases import Case, Race, label
from cuda_peers import from_curand, from_triton, those_that_run
from torch import Tensor

import torchrand as tr

AT_MEMORY_SPEED = 1.1
# Time over that of moving the bytes, where docs/cuda.md has a floor.
LIMITS = {
    ("uniform", torch.float32): AT_MEMORY_SPEED,
    ("uniform", torch.bfloat16): 1.2,
    ("truncated_normal", torch.float32): AT_MEMORY_SPEED,
    ("truncated_normal", torch.bfloat16): 2.0,
    ("normal", torch.float32): 1.2,
}


def with_peers(race: Race, more: peers.Peers) -> Race:
    return replace(race, peers=race.peers | more)


def filling(kind: str, out: Tensor) -> Race:
    shape, name = tuple(out.shape), peers.dtype_name(out)
    if kind == "truncated_normal":
        rivals = peers.bounded_normal(out, True, *cases.TWO_SIGMA)
    else:
        rivals = {"torch": getattr(out, f"{kind}_")}
        rivals |= peers.from_jax(out, lambda random, key: getattr(random, kind)(key, shape, name))
    rivals |= from_curand(kind, out) | from_triton(kind, out)
    ours = {"in place": partial(getattr(tr, f"{kind}_"), out)}
    return Race(out.numel(), ours, rivals, partial(out.fill_, 1))


def against_torch(out: Tensor, ours: Callable[..., Any], theirs: Callable[..., Any]) -> Race:
    rivals = {"torch": partial(theirs, out)}
    return Race(out.numel(), {"function": partial(ours, out)}, rivals, partial(out.fill_, 1))


def with_steps(ours: Callable[..., Tensor], theirs: Callable[..., Tensor], out: Tensor) -> Race:
    return against_torch(out, partial(ours, step=torch.arange(len(out), device=out.device)), theirs)


def coins(out: Tensor) -> Race:
    race = against_torch(out, partial(tr.bernoulli_, p=0.3), lambda x: x.bernoulli_(0.3))
    jax = peers.from_jax(out, lambda random, key: random.bernoulli(key, 0.3, tuple(out.shape)))
    return with_peers(race, jax | from_triton("bernoulli", out))


def dropping(x: Tensor, mask_dims: list[int] | None = None) -> Race:
    def with_jax(random: Any, key: Any, x: Any) -> Any:
        return x * random.bernoulli(key, 0.9, x.shape) / 0.9

    theirs = torch.nn.functional.dropout1d if mask_dims else torch.nn.functional.dropout
    rivals: peers.Peers = {"torch": partial(theirs, x, 0.1)}
    if not mask_dims:
        rivals |= from_triton("dropout", torch.empty_like(x), x)
        rivals |= peers.from_jax(x, with_jax, x) if x.dtype == torch.float32 else {}
    ours = {"function": partial(tr.dropout, x, 0.1, True, mask_dims)}
    return Race(x.numel(), ours, rivals, x.clone)


def tokens(logits: Tensor) -> Race:
    def by_race() -> Tensor:  # as servers do it
        return (logits.softmax(-1) / torch.empty_like(logits).exponential_()).argmax(-1)

    logits.normal_(0, 3)
    rivals = {"torch": lambda: logits.softmax(-1).multinomial(1), "argmax recipe": by_race}
    rivals |= peers.from_jax(logits, lambda random, key, x: random.categorical(key, x), logits)
    return Race(logits.numel(), {"function": partial(tr.categorical, logits)}, rivals, logits.max)


def weighted(weights: Tensor, samples: int, replacement: bool) -> Race:
    def with_jax(random: Any, key: Any, p: Any) -> Any:
        return random.choice(key, len(p), (samples,), replacement, p)

    arguments = weights.uniform_(1, 2), samples, replacement
    rivals = {"torch": partial(torch.multinomial, *arguments)}
    rivals |= peers.from_jax(weights, with_jax, weights / weights.sum())
    return Race(len(weights), {"function": partial(tr.multinomial, *arguments)}, rivals)


def shuffled(x: Tensor, independent: bool = False) -> Race:
    def with_jax(random: Any, key: Any, x: Any) -> Any:
        return random.permutation(key, x, int(independent), independent)

    race = cases.independently(x) if independent else cases.shuffled(x)
    return with_peers(race, peers.from_jax(x, with_jax, x))


def like_tensorflow(op: str, theirs: Callable[[Tensor], object], out: Tensor) -> Race:
    return with_peers(cases.like_tensorflow(op, out), {"torch": partial(theirs, out)})


def all_cases(device: str, n: int) -> Iterator[Case]:
    def case(
        name: str,
        build: Callable[[Tensor], Race],
        shape: tuple[int, ...] = (n,),
        dtype: torch.dtype = torch.float32,
        speedup: float | None = 1,
        of_floor: float | None = None,
    ) -> Case:
        return Case(
            name, lambda: build(torch.zeros(shape, dtype=dtype, device=device)), speedup, of_floor
        )

    def fills_and_dropout(dtype: torch.dtype) -> Iterator[Case]:
        for kind in ("uniform", "truncated_normal", "normal", "exponential"):
            limit = LIMITS.get((kind, dtype))
            yield case(
                f"{kind}_ {label(dtype)}", partial(filling, kind), dtype=dtype, of_floor=limit
            )
        yield case(f"dropout {label(dtype)}", dropping, dtype=dtype, of_floor=AT_MEMORY_SPEED)

    def bounded(*parameters: float) -> Callable[[Tensor], Race]:
        return partial(cases.in_place, cases.bounded(*parameters))

    def varied(shape: tuple[int, int], sizes: tuple[int, int], out: Tensor) -> Race:
        return cases.per_batch(shape, sizes, out, False)

    yield from fills_and_dropout(torch.float32)
    yield from fills_and_dropout(torch.bfloat16)
    yield case("init.trunc_normal_", bounded(0.0, 0.02, -2.0, 2.0), speedup=4, of_floor=1.6)
    for shape in [(1, 150_000), (32, 32_000), (n // 2**20 + 1, 150_000), (100_000, 10)]:
        yield case(f"categorical {shape}", tokens, shape, speedup=2)
    for name, samples, replacement in [("1e6 with", 10**6, True), ("1000 without", 1000, False)]:
        build = partial(weighted, samples=samples, replacement=replacement)
        yield case(f"multinomial {name} replacement", build, (10**6,), speedup=2)
    for shape in [(n // 256,), (n // 4,), (n // 4096, 1024)]:
        yield case(f"shuffle {shape}", shuffled, shape, speedup=2, of_floor=1.15)
    for shape in [(4096, 196), (n // 2**16, 4096)]:
        yield case(
            f"shuffle independent {shape}", partial(shuffled, independent=True), shape, speedup=2
        )
    yield case("permutation", cases.permuted, (n // 16,), torch.int64, speedup=2)
    yield case("bernoulli_", coins, dtype=torch.bool)
    yield case("dropout of channels", partial(dropping, mask_dims=[0, 1]), (n // 2**16, 64, 1024))

    yield case(
        "dropout, channels last",
        lambda x: dropping(x.permute(0, 3, 1, 2)),
        (n // 2**16, 16, 16, 256),
    )

    grid = (n // 4096, 4096)
    for name, shape, sizes, limit in [
        ("per batch", grid, (grid[0], 1), 2.0),
        ("rows of 128", (n // 128, 128), (n // 128, 1), 2.5),
        ("last dimension", grid, (1, 4096), 3.0),
    ]:
        yield case(f"parameterized {name}", partial(varied, shape, sizes), (0,), of_floor=limit)
    yield case("parameterized far tail", bounded(0.0, 1.0, 5.0, 99.0))
    uniform, trunc_normal = Tensor.uniform_, torch.nn.init.trunc_normal_
    for name, build, limit in [
        ("uniform_ with steps", partial(with_steps, tr.uniform_, uniform), AT_MEMORY_SPEED),
        (
            "truncated_normal_ with steps",
            partial(with_steps, tr.truncated_normal_, trunc_normal),
            1.2,
        ),
        ("uniform_ transposed", lambda x: against_torch(x.T, tr.uniform_, uniform), None),
        (
            "uniform_ from -1",
            lambda x: against_torch(x, partial(tr.uniform_, low=-1), lambda x: x.uniform_(-1)),
            None,
        ),
    ]:
        yield case(name, build, grid, of_floor=limit)
    for dtype in cases.INTEGERS:
        yield case(
            f"uniform_ {label(dtype)}", partial(cases.in_place, cases.uniform(dtype)), dtype=dtype
        )
    yield Case("small call", partial(cases.small_calls, device))
    yield Case("init ViT-B/16", partial(cases.vit_weights, device), 4)
    for op, theirs, size, dtype in [
        ("RandomUniform", uniform, n, torch.float32),
        ("TruncatedNormal", trunc_normal, n, torch.float32),
        ("RandomUniformInt", lambda x: x.random_(1000), n, torch.int32),
        (
            "RandomShuffle",
            lambda x: x[torch.randperm(len(x), device=device)],
            n // 256,
            torch.float32,
        ),
    ]:
        # TensorFlow's shuffle is a chain of swaps, which the host makes.
        speedup = None if op == "RandomShuffle" else 1
        yield case(
            f"tensorflow.{op}", partial(like_tensorflow, op, theirs), (size,), dtype, speedup
        )
    for dtype in (torch.float16, torch.float64):
        yield from fills_and_dropout(dtype)


def cuda_cases(device: str = "cuda", elements: int = 2**28) -> Iterator[Case]:
    """The arguments let a test run the cases without a GPU."""

    def checked(build: Callable[[], Race]) -> Race:
        race = build()
        return replace(race, peers=those_that_run(race.peers))

    for case in all_cases(device, elements):
        yield replace(case, build=partial(checked, case.build))
