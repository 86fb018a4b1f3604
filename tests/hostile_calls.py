"""Generated calls with hostile arguments. Each must give a right result or a clear error.

`python hostile_calls.py COUNT [SEED]` runs many; a crash or a hang ends it with a traceback.
"""

import collections
import faulthandler
import itertools
import math
import random
import re
import sys
import warnings

import host_grid  # noqa: F401
import torch
from helpers import FLOATS, INTEGERS, assert_same

import torchrand as tr

DTYPES = [*FLOATS * 6, *INTEGERS, torch.bool, torch.complex64, torch.float8_e5m2]
NUMBERS = [0, 1, -1, 2, 0.5, -0.0, 3, 100, 255, 256, 65_504, 1e-45, 5e-324, 1e-30, 1e30, 3.4e38]
NUMBERS += [1.7e308, -1.7e308, math.inf, -math.inf, math.nan, 2**31, 2**63 - 1, -(2**63), True]
HUGE = [-1, -(2**63), 2**47, 2**62, 2**63 - 1]
QUERIES = {"_force_cpu_target", "_cpu_target", "_usable_cpu_targets", "_samplers", "_is_seeded"}
QUERIES |= {"_set_patch"}
# Errors that torch raises for any op. All others must be ours, and of the documented types.
TORCHS_ERRORS = (
    "can't allocate memory|leaf Variable|must match the size|Could not run .* from the 'Sparse"
)
OPS = sorted(
    name.removeprefix("torchrand::")
    for name in torch._C._dispatch_get_all_op_names()
    if name.startswith("torchrand::") and name.removeprefix("torchrand::") not in QUERIES
)
SENSIBLE = {
    "low": -1,
    "minvals": -1,
    "a": -1,
    "minval": -1,
    "mean": 0,
    "means": 0,
    "loc": 0,
    "value": 0.5,
    "p": 0.25,
}
# What each function of `_truncated_normal_law` takes beside the four parameters.
LAW_EXTRAS = [["a"], ["a"], ["a", "b"], [], [], [], [], ["a", "b", "c", "d"]]


class Arguments:
    """Makes one call's arguments from its schema: mostly consistent, each hostile now and then."""

    def __init__(self, rng):
        self.rng = rng
        self.hostility = rng.choice([0.02, 0.1, 0.3])
        self.shape, self.dtype = self.any_shape(), rng.choice(DTYPES)
        self.has_window = rng.random() < 0.3
        self.function = None

    def hostile(self):
        return self.rng.random() < self.hostility

    def any_shape(self):
        rng = self.rng
        if rng.random() < 0.02:
            return [rng.choice([1, 1, 1, 2]) for _ in range(rng.randint(20, 40))]
        while True:
            shape = [
                rng.choice([0, 1, 1, 2, 3, 5, 17, 33, 257, 1153]) for _ in range(rng.randint(0, 4))
            ]
            if math.prod(size or 1 for size in shape) < 30_000:
                return shape

    def number(self, name):
        return self.rng.choice(NUMBERS) if self.hostile() else SENSIBLE.get(name, 2)

    def tensor(self, shape, dtype, name=""):
        rng = self.rng
        shape = self.any_shape() if self.hostile() else shape
        dtype = rng.choice(DTYPES) if self.hostile() else dtype
        strides = None
        if rng.random() < 0.2 and len(shape) < 5:
            strides = [rng.choice([0, 1, 2, 3, 40, 1200]) for _ in shape]
        span = 2 + (
            math.prod(shape) if strides is None else sum(map(math.prod, zip(shape, strides)))
        )
        values = torch.full([span], float(self.number(name)), dtype=torch.float64)
        values += torch.arange(span) % 7 / 16 if dtype.is_floating_point else torch.arange(span) % 2
        values = values.to(dtype)[rng.randint(0, 1) :]
        tensor = (
            values[: math.prod(shape)].view(shape)
            if strides is None
            else values.as_strided(shape, strides)
        )
        if rng.random() < 0.2 and len(shape) > 1:
            tensor = tensor.mT.contiguous().mT
        if self.hostile() and dtype in FLOATS[2:] + [torch.int64] and len(shape) < 5:
            odd = [
                torch.Tensor.to_sparse,
                torch._neg_view,
                lambda t: t.to("meta"),
                lambda t: t.clone().requires_grad_(t.is_floating_point()),
            ]
            tensor = rng.choice(odd)(tensor)
        return tensor

    def value(self, name, kind):
        rng, shape = self.rng, self.shape
        if name in ("logical_shape", "offsets") and not (self.has_window or self.hostile()):
            return None
        if re.fullmatch("(step|seed|seed2)(_tensor|s)|seeds2", name):
            is_given = rng.random() < (0.3 if "step" in name else 0.1)
            return self.tensor(shape[: rng.randint(0, 1)], torch.int64) if is_given else None
        if name.endswith("_tensor"):
            form = rng.choice([[], shape[:1], [rng.choice([1, size]) for size in shape]])
            return self.tensor(form, rng.choice(FLOATS), name[:-7]) if rng.random() < 0.3 else None
        if name == "mask_dims":
            dims = [dim for dim in range(len(shape)) if rng.random() < 0.7]
            return dims + [rng.choice(HUGE)] * self.hostile() if rng.random() < 0.5 else None
        if name == "function":
            self.function = rng.randrange(len(LAW_EXTRAS))
            return rng.choice(HUGE) if self.hostile() else self.function
        if self.function is not None and "Tensor" in kind:
            extras = LAW_EXTRAS[self.function] + ["weight"] * rng.randint(0, 1)
            if "Optional" in kind and name not in extras and not self.hostile():
                return None
            form = [rng.choice([1, size, size]) for size in shape[rng.randint(0, 1) :]]
            return self.tensor(form, self.dtype, name)
        if name == "column" and rng.random() < 0.5:
            return None
        if name == "owner":
            return self.tensor([], torch.int64) if rng.random() < 0.3 else None
        if name == "key":
            return self.tensor([*shape[: rng.choice([0, 0, 1, 2])], 3], torch.int64)
        if kind == "Tensor":
            return (
                self.tensor([], torch.int64)
                if name == "position"
                else self.tensor(shape, self.dtype)
            )
        if "List" in kind:
            sizes = {"shape": shape, "logical_shape": [size + 2 for size in shape]}.get(
                name, [1] * len(shape)
            )
            return [rng.choice(HUGE) if self.hostile() else size for size in sizes] + [
                2
            ] * self.hostile()
        if "number" in kind:
            return None if self.hostile() else self.number(name)
        if name == "dtype":
            return rng.choice(
                [self.dtype, self.dtype, torch.int64 if self.hostile() else self.dtype]
            )
        if "Device" in kind:
            return torch.device(rng.choice(["meta", "cpu", "xpu"])) if self.hostile() else None
        if name == "generator":
            return torch.Generator() if self.hostile() else None
        if kind == "bool":
            return rng.random() < 0.5
        if name == "step" and "Optional" in kind and rng.random() < 0.7:
            return None
        usual = {
            "wanted": rng.randint(1, 15),
            "dim": rng.randint(-1, max(len(shape) - 1, 0)),
            "n": rng.choice([0, 9, 256, 257, 5000]),
        }
        return rng.choice(HUGE) if self.hostile() else usual.get(name, rng.randint(0, 3))


def copied(value):
    """With the same strides, overlapping or not."""
    if isinstance(value, torch.Generator):
        return torch.Generator()
    if not torch.is_tensor(value) or value.is_sparse or value.is_meta:
        return value
    geometry = (
        value.untyped_storage().clone(),
        value.storage_offset(),
        value.shape,
        value.stride(),
    )
    twin = torch.empty(0, dtype=value.dtype).set_(*geometry)
    return (torch._neg_view(twin) if value.is_neg() else twin).requires_grad_(value.requires_grad)


def outcome(op, arguments, target):
    tr.set_cpu_target(target)
    torch.default_generator.manual_seed(0)
    own = list(map(copied, arguments))
    try:
        result = op(*own)
    except (ValueError, TypeError, IndexError, RuntimeError) as error:
        is_ours = str(error).startswith("torchrand") and not isinstance(error, RuntimeError)
        assert is_ours or re.search(TORCHS_ERRORS, str(error)), error
        if "allocate" not in str(error):
            for before, after in zip(arguments, own):
                if torch.is_tensor(before) and not (before.is_sparse or before.is_meta):
                    assert_same(after.resolve_neg(), before.resolve_neg())
        return error
    return own[0] if result is None else result


def is_constant(named):
    named = named | {"low": named["low"] or 0} if "low" in named else named

    def values(name):
        tensor = named.get(f"{name}_tensor")
        return {named.get(name)} if tensor is None else set(tensor.flatten().tolist())

    no_spread = any(std is not None and std < 1e-45 for std in values("std"))
    return no_spread or (values("low") | values("a")) & (values("high") | values("b")) - {None}


def check_meaning(name, named, result):
    if "shuffle" in name and result.dtype in FLOATS and not result.isnan().any():
        assert torch.equal(result.flatten().sort().values, named["value"].flatten().sort().values)
    elif "permutation" in name and result.numel():
        assert 0 <= result.min().item() <= result.max().item() < named["n"]
        assert (result.sort().values.diff() > 0).all()
    elif "categorical" in name or "multinomial" in name:
        given = named.get("weights", named.get("logits")).detach().resolve_neg().double()
        drawn = given.gather(-1, result if result.dim() == given.dim() else result[..., None])
        assert (drawn > (0 if "weights" in named else -math.inf)).all()
        assert named.get("replacement", True) or (result.sort().values.diff() > 0).all()
    elif "bernoulli" in name or "mask" in name:
        assert set(result.flatten().tolist()) <= {0, 1}
    elif "exponential" in name:
        assert result.isfinite().all() and (result > 0).all()
    elif "dropout" in name:
        given = named["x"].detach().resolve_neg()
        assert ((result == 0) | (result.abs() >= given.abs()) | given.isnan()).all()
    elif "law" in name:
        if name.endswith("law") and named["function"] == 1:  # the CDF
            assert not ((result < 0) | (result > 1)).any()
    elif ("uniform" in name or "normal" in name) and "icdf" not in name and result.numel():
        assert result.double().isfinite().all()
        values = result.flatten().tolist()
        if is_constant(named):  # which is rounded to nearest, whatever the bounds
            return
        for bound, number in named.items():
            if number is not None and named.get(f"{bound}_tensor") is None:
                assert bound not in ("low", "minvals", "a", "minval") or number <= min(values)
                assert bound not in ("maxvals", "b") or max(values) <= number
                assert bound not in ("high", "maxval") or max(values) < number


def broadcast_size(arguments):
    shapes = [reversed(value.shape) for value in arguments if torch.is_tensor(value)]
    return math.prod(map(max, itertools.zip_longest(*shapes, fillvalue=1)))


def run(count, seed=0, ops=OPS):
    """Returns how many calls each op accepted. Two different kernels must agree on each."""
    accepted, fastest = collections.Counter(), tr.cpu_targets()[-1]
    for number in range(count):
        faulthandler.dump_traceback_later(120, exit=True, file=sys.__stderr__)
        rng = random.Random(seed << 32 | number)
        name, maker = rng.choice(ops), Arguments(rng)
        op = getattr(torch.ops.torchrand, name)
        named = {a.name: maker.value(a.name, str(a.type)) for a in op.default._schema.arguments}
        try:
            if "law" in name and broadcast_size(named.values()) > 10**7:
                continue  # honest work, which would look like a hang
            result, again = (outcome(op, named.values(), t) for t in (fastest, "host_grid"))
            assert type(result) is type(again)
            if torch.is_tensor(result) and not result.is_meta:
                assert_same(result.resolve_neg(), again.resolve_neg())
                check_meaning(name, named, result.detach().resolve_neg())
                accepted[name] += 1
        except AssertionError as error:
            raise AssertionError(f"call {number}: {name} {named}") from error
        finally:
            faulthandler.cancel_dump_traceback_later()
    return accepted


if __name__ == "__main__":
    faulthandler.enable()
    warnings.simplefilter("ignore")
    count, *seed = map(int, sys.argv[1:])
    accepted = run(count, *seed)
    print(f"{count} calls, {len(OPS)} ops: {accepted.total()} gave values, the rest errors or meta")
