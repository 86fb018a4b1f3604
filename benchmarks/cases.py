"""What is timed. A case builds its tensors only when its turn comes."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import peers
import torch
from timing import Work
from torch import Tensor

import torchrand as tr

FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.int32, torch.int64, torch.uint8]
TWO_SIGMA = (0.0, 1.0, -2.0, 2.0)


@dataclass
class Race:
    elements: int
    ours: dict[str, Work]  # by interface
    peers: dict[str, Work]
    floor: Work | None = None


@dataclass
class Case:
    name: str
    build: Callable[[], Race]
    speedup: float | None = None  # the target, against the fastest peer
    of_floor: float | None = None  # the target, as a multiple of the floor's time


@dataclass
class Sampler:
    """One op with its arguments, through each interface."""

    function: Callable[..., Tensor]
    module: Callable[[], torch.nn.Module]
    peers: Callable[[Tensor, bool], dict[str, Work]]
    in_place: Callable[..., Tensor] | None = None
    parameters: tuple[Any, ...] = ()
    run_parameters: tuple[Any, ...] = field(default_factory=tuple)


def uniform(dtype: torch.dtype, high: int = 100) -> Sampler:
    bounds = (0, 1) if dtype.is_floating_point else (0, high)
    rivals = peers.uniform if dtype.is_floating_point else partial(peers.integers, high=high)
    module = partial(tr.nn.RandomUniform, *bounds, dtype, seed=1)
    return Sampler(tr.uniform, module, rivals, tr.uniform_, bounds)


def two_sigma(dtype: torch.dtype) -> Sampler:
    def rivals(out: Tensor, in_place: bool) -> dict[str, Work]:
        arguments = {"shape": tuple(out.shape), "dtype": peers.dtype_name(out)}
        theirs = peers.from_tensorflow(out, "TruncatedNormal", **arguments)
        return peers.bounded_normal(out, in_place, *TWO_SIGMA) | (theirs if out.dim() == 1 else {})

    module = partial(tr.nn.TruncatedNormal, dtype=dtype, seed=1)
    return Sampler(tr.truncated_normal, module, rivals, tr.truncated_normal_, (0.0, 1.0))


def bounded(*parameters: Any, rivals: Any = None) -> Sampler:
    return Sampler(
        tr.parameterized_truncated_normal,
        partial(tr.nn.ParameterizedTruncatedNormal, seed=1),
        rivals or (lambda out, in_place: peers.bounded_normal(out, in_place, *parameters)),
        tr.init.trunc_normal_,
        parameters,
        parameters,
    )


def varied_bounds(shape: tuple[int, ...], dtype: torch.dtype, device: str) -> list[Tensor]:
    mean, std, below, above = torch.rand(4, *shape, device=device)
    return [p.to(dtype) for p in (mean, std + 0.5, mean - 0.5 - below, mean + 0.5 + 2 * above)]


def wrapped(function: Callable[..., Tensor], module: Any, *arguments: Any) -> dict[str, Work]:
    """The module, scripted and compiled interfaces. `function` takes nothing."""
    interfaces = {"module": partial(module(), *arguments)}
    if hasattr(torch.jit, "script"):
        interfaces["scripted"] = partial(torch.jit.script(module()), *arguments)
    if "compiled" not in peers.skipped:
        interfaces["compiled"] = torch.compile(function, fullgraph=True, dynamic=False)
    return interfaces


def new_tensor(sampler: Sampler, out: Tensor, every_interface: bool = False) -> Race:
    shape, device = list(out.shape), None if out.is_cpu else out.device

    def function() -> Tensor:
        return sampler.function(shape, *sampler.parameters, out.dtype, device)

    ours: dict[str, Work] = {"function": function}
    if every_interface:
        ours |= wrapped(
            function, lambda: sampler.module().to(out.device), shape, *sampler.run_parameters
        )
    return Race(
        out.numel(), ours, sampler.peers(out, False), lambda: torch.empty_like(out).fill_(1)
    )


def in_place(sampler: Sampler, out: Tensor) -> Race:
    ours = {"in place": partial(sampler.in_place, out, *sampler.parameters)}
    return Race(out.numel(), ours, sampler.peers(out, True), partial(out.fill_, 1))


def per_batch(shape: tuple[int, int], varied: tuple[int, int], out: Tensor, every: bool) -> Race:
    sampler = bounded(*varied_bounds(varied, out.dtype, out.device.type))
    return new_tensor(sampler, out.new_empty(shape), every)


def shuffled(value: Tensor, every_interface: bool = False) -> Race:
    ours: dict[str, Work] = {"function": partial(tr.shuffle, value)}
    if every_interface:
        module = partial(tr.nn.RandomShuffle, seed=1)
        ours |= wrapped(lambda: tr.shuffle(value), lambda: module().to(value.device), value)
    order = torch.randperm(len(value), dtype=torch.int32, device=value.device)
    return Race(value.numel(), ours, peers.shuffle(value), lambda: value.index_select(0, order))


def independently(value: Tensor) -> Race:
    ours = {"function": partial(tr.shuffle, value, 1, True)}
    return Race(value.numel(), ours, peers.independent_shuffle(value), value.clone)


def permuted(out: Tensor) -> Race:
    ours = {"function": partial(tr.permutation, len(out), dtype=out.dtype, device=out.device)}
    return Race(len(out), ours, peers.permutation(out), lambda: torch.empty_like(out).fill_(1))


def like_tensorflow(op: str, out: Tensor) -> Race:
    module, shape = getattr(tr.tensorflow, op)(1, 2).to(out.device), tuple(out.shape)
    if op == "RandomShuffle":
        ours, theirs = partial(module, out.zero_()), {"value": out}
    elif op == "RandomUniformInt":
        ours = partial(module, shape, 0, 1000, out.dtype)
        theirs = {"shape": shape, "minval": 0, "maxval": 1000}
    else:
        ours = partial(module, shape, out.dtype)
        theirs = {"shape": shape, "dtype": peers.dtype_name(out)}
    return Race(out.numel(), {"module": ours}, peers.from_tensorflow(out, op, **theirs), out.clone)


class TorchRand(torch.nn.Module):
    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = torch.device(device)

    def forward(self, shape: list[int]) -> Tensor:
        return torch.rand(shape, device=self.device)


def small_calls(device: str) -> Race:
    place, steps = None if device == "cpu" else device, torch.arange(256, device=device)
    ours = {
        "function": lambda: tr.uniform((16,), device=place),
        "seeded function": lambda: tr.uniform((16,), device=place, seed=1, step=2),
        "truncated_normal": lambda: tr.truncated_normal((16,), device=place),
        "parameterized": lambda: tr.parameterized_truncated_normal((16,), 0, 1, -1, 2, None, place),
        "256 per-sample steps": lambda: tr.uniform((256,), device=place, step=steps),
    }
    return Race(16, ours, {"torch.rand": lambda: torch.rand(16, device=place)})


def small_wrapped_calls(device: str, interface: str) -> Race:
    """Against torch.rand behind the same interface, which is most of the cost."""
    theirs = wrapped(partial(torch.rand, 16, device=device), partial(TorchRand, device), [16])
    module = tr.nn.RandomUniform(seed=1).to(device)
    ours = wrapped(lambda: tr.uniform((16,), device=device), lambda: module, [16])
    if interface not in ours:  # it was skipped, or this torch lacks it
        return Race(16, {}, {})
    return Race(16, {interface: ours[interface]}, {"torch.rand, likewise": theirs[interface]})


def small_cases(device: str) -> Iterator[Case]:
    yield Case("small call", partial(small_calls, device))
    for interface in ("module", "scripted", "compiled"):
        yield Case(f"small call, {interface}", partial(small_wrapped_calls, device, interface))


def vit_weights(device: str) -> Race:
    block = [(2304, 768), (768, 768), (3072, 768), (768, 3072)]
    shapes = [(768, 3, 16, 16), (197, 768), *block * 12, (1000, 768)]
    weights = [torch.zeros(shape, device=device) for shape in shapes]

    def each(initialise: Callable[..., Tensor]) -> Work:
        return lambda: [initialise(weight, 0.0, 0.02, -2.0, 2.0) for weight in weights]

    rivals = {"erfinv recipe": peers.erfinv_recipe, "nn.init": torch.nn.init.trunc_normal_}
    return Race(
        sum(map(torch.numel, weights)),
        {"in place": each(tr.init.trunc_normal_)},
        {name: each(rival) for name, rival in rivals.items()},
        lambda: [weight.fill_(1) for weight in weights],
    )


def sampler_epoch(size: int) -> Race:
    ours = {"iteration": lambda: sum(tr.data.RandomSampler(range(size)))}
    return Race(size, ours, {"torch": lambda: sum(torch.utils.data.RandomSampler(range(size)))})


def empty_block() -> Race:
    def ours() -> None:
        with tr.seeded(1, 2, 3):
            pass

    def forked() -> None:  # which does less, since it restores torch's generators alone
        with torch.random.fork_rng():
            torch.manual_seed(1)
            random.seed(1)
            np.random.seed(1)

    return Race(1, {"block": ours}, {"fork_rng": forked})


def on_all_threads(work: Callable[[Tensor], object]) -> Race:
    out, threads = torch.rand(4001, 2503), torch.get_num_threads()

    def on_one_thread() -> None:
        torch.set_num_threads(1)
        work(out)
        torch.set_num_threads(threads)

    return Race(out.numel(), {"function": partial(work, out)}, {"one thread": on_one_thread})


def thread_cases() -> Iterator[Case]:
    for name, work in {
        "uniform_": tr.uniform_,
        "truncated_normal_": tr.truncated_normal_,
        "truncated_normal_ transposed": lambda out: tr.truncated_normal_(out.T),
        "init.trunc_normal_": tr.init.trunc_normal_,
        "shuffle independent": partial(tr.shuffle, dim=1, independent=True),
    }.items():
        yield Case(f"threads {name} 1e+07", partial(on_all_threads, work), 1.8)
    # What the machine itself gives to a second thread.
    for name, work in {"fill_": lambda out: out.fill_(0.5), "lgamma": torch.lgamma}.items():
        yield Case(f"threads torch's {name} 1e+07", partial(on_all_threads, work))


def label(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def surface(device: str, sizes: list[int]) -> Iterator[Case]:
    """Every op, interface, dtype and layout at each size."""
    for size in sizes:
        rows = 10 ** (int(math.log10(size)) // 2)
        grid = (rows, size // rows)
        for dtype in FLOATS + INTEGERS:
            tensor = partial(torch.zeros, dtype=dtype, device=device)
            builds: dict[str, Callable[[], Race]] = {}
            samplers = {"uniform": uniform(dtype)}
            if dtype.is_floating_point:
                samplers["truncated_normal"] = two_sigma(dtype)
                builds["parameterized"] = partial(per_batch, grid, (rows, 1), tensor(0), True)
            for op, sampler in samplers.items():
                builds[op] = lambda s=sampler, t=tensor, n=size: new_tensor(s, t(n), True)
                builds[f"{op}_"] = lambda s=sampler, t=tensor, n=size: in_place(s, t(n))
                builds[f"{op}_ transposed"] = lambda s=sampler, t=tensor, g=grid: in_place(
                    s, t(g).T
                )
            builds["shuffle"] = lambda t=tensor, n=size: shuffled(t(n), True)
            builds["shuffle transposed"] = lambda t=tensor, g=grid: shuffled(t(g).T)
            if dtype in (torch.int32, torch.int64):
                builds["permutation"] = lambda t=tensor, n=size: permuted(t(n))
            for op, build in builds.items():
                yield Case(f"surface {op} {label(dtype)} {size:.0e}", build)


def cpu_targets() -> Iterator[Case]:
    """The promised ratios, on one thread and about a million elements."""
    n = 1_000_003

    def filling(
        name: str, sampler: Sampler, make: Callable[[], Tensor], target: float | None
    ) -> Case:
        return Case(name, lambda: in_place(sampler, make()), target)

    for dtype in FLOATS + INTEGERS:
        flat, name = partial(torch.zeros, n, dtype=dtype), label(dtype)
        # Philox alone takes longer than randompack's float32 and float64 do.
        target = None if dtype in FLOATS[:2] else 3.5 if dtype.is_floating_point else 1.5
        yield filling(f"uniform_ {name}", uniform(dtype), flat, target)
        if dtype.is_floating_point:
            yield filling(f"truncated_normal_ {name}", two_sigma(dtype), flat, 5)
    wide = uniform(torch.int32, 10**9)
    yield filling("uniform_ int32 to 1e9", wide, partial(torch.zeros, n, dtype=torch.int32), 1.5)
    plain = uniform(torch.float32)
    for name, make in {
        "transposed": lambda: torch.zeros(1021, 983).T,
        "channels-last features": lambda: torch.zeros(5, 56, 56, 64).permute(0, 3, 1, 2),
        "channels-last images": lambda: torch.zeros(7, 224, 224, 3).permute(0, 3, 1, 2),
        "channels-last weights": lambda: torch.zeros(384, 3, 3, 288).permute(0, 3, 1, 2),
    }.items():
        yield filling(f"uniform_ {name}", plain, make, 2)
    for bounds in [(0.0, 0.02, -2.0, 2.0), (0.0, 1.0, -0.5, 3.0), (0.0, 1.0, 2.0, 2.01)]:
        yield filling(
            f"init.trunc_normal_ {bounds}", bounded(*bounds), partial(torch.zeros, n), 3.5
        )
    yield Case("init ViT-B/16", partial(vit_weights, "cpu"), 4)

    for shape, target in [((1000, 1000), 3.3), ((10_000, 100), 3.3), ((333_333, 3), 2)]:
        build = partial(per_batch, shape, (shape[0], 1), torch.empty(0), False)
        yield Case(f"parameterized per batch {shape}", build, target)
    each = partial(per_batch, (1000, 1000), (1000, 1000), torch.empty(0), False)
    yield Case("parameterized per element", each, 2)
    for dtype in FLOATS[:2]:
        far = (0.0, 1.0, 9.0, math.inf)
        tail = bounded(*far, rivals=lambda out, _, p=far: peers.tensorflow_bounded_normal(out, *p))
        build = lambda s=tail, d=dtype: new_tensor(s, torch.empty(n, dtype=d))  # noqa: E731
        yield Case(f"parameterized far tail {label(dtype)}", build, 4)

    for size in (100_003, n, 10_000_019):
        yield Case(f"shuffle {size:.0e}", lambda size=size: shuffled(torch.rand(size)), 2)
    for shape in [(100_000, 12), (10_000, 256), (256, 150_528)]:
        yield Case(f"shuffle rows {shape}", lambda s=shape: shuffled(torch.rand(s)), of_floor=1.2)
    for length in (4, 17, 196, 257, 1000, 10_000):
        build = lambda k=length: independently(torch.rand(n // k, k))  # noqa: E731
        yield Case(f"shuffle independent rows of {length}", build, 3)

    small = partial(torch.zeros, 10_000)
    yield filling("uniform_ 1e+04", plain, small, 1.5)
    yield filling("truncated_normal_ 1e+04", two_sigma(torch.float32), small, 1.5)
    yield Case("parameterized 1e+04", partial(per_batch, (100, 100), (100, 1), small(), False), 1.5)
    yield Case("shuffle 1e+04", lambda: shuffled(small()), 1.5)
    yield Case("permutation 1e+04", lambda: permuted(small(dtype=torch.int64)), 1.5)
    yield from small_cases("cpu")
    yield Case("RandomSampler", partial(sampler_epoch, n), 1)
    yield Case("seeded", empty_block, 8)

    for op, dtypes, target in [
        ("RandomUniform", FLOATS[:2], 4),
        ("TruncatedNormal", FLOATS[:2], 4),
        ("RandomUniformInt", INTEGERS[:2], 4),
        ("RandomShuffle", FLOATS[:1], 2),
    ]:
        for dtype in dtypes:
            build = lambda o=op, d=dtype: like_tensorflow(o, torch.empty(n, dtype=d))  # noqa: E731
            yield Case(f"tensorflow.{op} {label(dtype)}", build, target)
