"""What people use today. JAX, TensorFlow, randompack, mkl-random and CuPy join in if installed.

Each function gives the peers for one output, described by a tensor `out`. With `in_place` they
may write into it; without, they allocate.
"""

import functools
import importlib
import importlib.util
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from timing import Work
from torch import Tensor

Peers = dict[str, Work]
NUMPY = np.random.default_rng(0)
skipped: set[str] = set()  # names of optional peers, or "compiled", to leave out


def optional(name: str) -> Any:
    if name in skipped or not importlib.util.find_spec(name):
        return None
    return importlib.import_module(name)


def dtype_name(tensor: Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def compiled(function: Callable[..., Any], *arguments: Any) -> Peers:
    if "compiled" in skipped:
        return {}
    return {"torch.compile": functools.partial(torch.compile(function, dynamic=False), *arguments)}


def from_jax(out: Tensor, draw: Callable[..., Any], *arguments: Tensor | float) -> Peers:
    jax = optional("jax")
    if not jax:
        return {}
    jax.config.update("jax_enable_x64", out.element_size() == 8)
    device = jax.devices(out.device.type)[0]
    inputs = [a.cpu().float().numpy() if isinstance(a, Tensor) else a for a in arguments]
    inputs = jax.device_put([jax.random.key(0), *inputs], device)
    jitted = jax.jit(functools.partial(draw, jax.random))
    return {"JAX": lambda: jitted(*inputs).block_until_ready()}


def from_tensorflow(out: Tensor, op: str, **arguments: Any) -> Peers:
    tf = optional("tensorflow") if out.is_cpu else None
    if not tf:
        return {}
    name = dtype_name(out)
    for key, value in arguments.items():
        if isinstance(value, Tensor):
            arguments[key] = tf.cast(value.double().numpy(), name)
        elif isinstance(value, int | float):
            arguments[key] = tf.constant(value, name)
    return {"TensorFlow": functools.partial(getattr(tf.raw_ops, op), **arguments, seed=1, seed2=2)}


def from_numpy_and_randompack(out: Tensor, in_place: bool, numpys: str, packs: str) -> Peers:
    """The methods of those names, for the two dtypes that they have."""
    shape, name = tuple(out.shape), dtype_name(out)
    if not out.is_cpu or name not in ("float32", "float64"):
        return {}
    memory = out.as_strided([out.numel()], [1]).numpy()
    target: dict[str, Any] = {"out": memory} if in_place else {"size": shape}
    peers: Peers = {"NumPy": functools.partial(getattr(NUMPY, numpys), dtype=name, **target)}
    if out.is_contiguous() and (randompack := optional("randompack")):
        target = target if in_place else target | {"dtype": np.dtype(name)}
        peers["randompack"] = functools.partial(getattr(randompack.Rng(), packs), **target)
    return peers


def uniform(out: Tensor, in_place: bool) -> Peers:
    shape, name = tuple(out.shape), dtype_name(out)
    new = functools.partial(torch.rand, shape, dtype=out.dtype, device=out.device)
    peers: Peers = {"torch": out.uniform_ if in_place else new}
    peers |= from_numpy_and_randompack(out, in_place, "random", "unif")
    if out.is_cuda and name in ("float32", "float64") and (cupy := optional("cupy")):
        peers["cuRAND"] = lambda: cupy.random.random(shape, name)
    if not out.is_contiguous():
        return peers
    if out.is_cpu and name == "float64" and (mkl := optional("mkl_random")):
        peers["mkl-random"] = functools.partial(
            mkl.RandomState(1, "SFMT19937").random_sample, shape
        )
    return (
        peers
        | compiled(lambda: new())
        | from_jax(out, lambda random, key: random.uniform(key, shape, name))
        | from_tensorflow(out, "RandomUniform", shape=shape, dtype=name)
    )


def integers(out: Tensor, in_place: bool, high: int) -> Peers:
    shape, name = tuple(out.shape), dtype_name(out)
    new = functools.partial(torch.randint, high, shape, dtype=out.dtype, device=out.device)
    peers: Peers = {"torch": (lambda: out.random_(0, high)) if in_place else new}
    if not out.is_contiguous():
        return peers
    if out.is_cpu:
        peers["NumPy"] = lambda: NUMPY.integers(0, high, shape, name)
        if mkl := optional("mkl_random"):
            state = mkl.RandomState(1, "SFMT19937")
            peers["mkl-random"] = lambda: state.randint(0, high, shape, name)
    return (
        peers
        | compiled(lambda: new())
        | from_jax(out, lambda random, key: random.randint(key, shape, 0, high, name))
    )


def erfinv_recipe(out: Tensor, mean: Any, std: Any, low: Any, high: Any) -> Tensor:
    """Uniform values between the bounds' error functions, then erfinv_, as timm does it."""
    if isinstance(mean, Tensor):
        lower, upper = (torch.erf((bound - mean) / (std * math.sqrt(2))) for bound in (low, high))
        out.uniform_().mul_(upper - lower).add_(lower)
    else:
        out.uniform_(*(math.erf((bound - mean) / (std * math.sqrt(2))) for bound in (low, high)))
    return out.erfinv_().mul_(std * math.sqrt(2)).add_(mean).clamp_(low, high)


def bounded_normal(out: Tensor, in_place: bool, *parameters: Any) -> Peers:
    """For mean, std, low and high: numbers, or tensors of the output's rank."""
    shape, name = tuple(out.shape), dtype_name(out)

    def target() -> Tensor:
        return out if in_place else torch.empty_like(out)

    def with_jax(random: Any, key: Any, mean: Any, std: Any, low: Any, high: Any) -> Any:
        z = random.truncated_normal(key, (low - mean) / std, (high - mean) / std, shape, name)
        return (mean + std * z).astype(name)

    peers: Peers = {"erfinv recipe": lambda: erfinv_recipe(target(), *parameters)}
    if not isinstance(parameters[0], Tensor):
        peers["nn.init"] = lambda: torch.nn.init.trunc_normal_(target(), *parameters)
    if not out.is_contiguous():
        return peers
    return (
        peers
        | compiled(lambda *given: erfinv_recipe(torch.empty_like(out), *given), *parameters)
        | from_jax(out, with_jax, *parameters)
    )


def tensorflow_bounded_normal(out: Tensor, *parameters: Any) -> Peers:
    flat = [value.flatten() if isinstance(value, Tensor) else value for value in parameters]
    named = dict(zip(("means", "stdevs", "minvals", "maxvals"), flat))
    return from_tensorflow(out, "ParameterizedTruncatedNormal", shape=tuple(out.shape), **named)


def shuffle(value: Tensor) -> Peers:
    def by_randperm() -> Tensor:
        order = torch.randperm(len(value), dtype=torch.int32, device=value.device)
        return value.index_select(0, order)

    peers: Peers = {"randperm": by_randperm} | from_tensorflow(value, "RandomShuffle", value=value)
    if value.is_cpu and value.dtype != torch.bfloat16:
        peers["NumPy"] = functools.partial(NUMPY.permutation, value.numpy())
    return peers


def independent_shuffle(value: Tensor) -> Peers:
    peers: Peers = {"argsort": lambda: value.gather(1, torch.rand_like(value).argsort(1))}
    if value.is_cpu:
        peers["NumPy"] = functools.partial(NUMPY.permuted, value.numpy(), axis=1)
    return peers


def permutation(out: Tensor) -> Peers:
    peers: Peers = {"torch": lambda: torch.randperm(len(out), dtype=out.dtype, device=out.device)}
    if out.is_cpu:
        peers["NumPy"] = lambda: NUMPY.permutation(len(out))
    return peers
