"""What the distribution's kernels promise beyond right values."""

import itertools
import math

import numpy as np
import pytest
import reference
import torch
from helpers import FLOATS, assert_same
from reference import mp
from torch.distributions import kl_divergence
from torch.utils._python_dispatch import TorchDispatchMode

import torchrand as tr
from torchrand.distributions import TruncatedNormal


def widened(law):
    loc, scale = law.loc + law.scale, 2 * law.scale
    return TruncatedNormal(loc, scale, law.low - law.scale, law.high, validate_args=False)


FUNCTIONS = {
    "log_prob": lambda law, x, p: law.log_prob(x),
    "cdf": lambda law, x, p: law.cdf(x),
    "icdf": lambda law, x, p: law.icdf(p),
    "rsample": lambda law, x, p: law.rsample(seed=1),
    "entropy": lambda law, x, p: law.entropy(),
    "mean": lambda law, x, p: law.mean,
    "variance": lambda law, x, p: law.variance,
    "stddev": lambda law, x, p: law.stddev,
    "kl": lambda law, x, p: kl_divergence(law, widened(law)),
}
each_function = pytest.mark.parametrize("name", FUNCTIONS)


def evaluate(name, loc, scale, low, high, x, p):
    return FUNCTIONS[name](TruncatedNormal(loc, scale, low, high, validate_args=False), x, p)


def leaves(values, dtype=torch.float64):
    return [torch.tensor(value, dtype=dtype, requires_grad=True) for value in values]


def mixed_inputs(dtype):
    """Every kind of window, side by side in the lanes of a pack."""
    rng = np.random.default_rng(2)
    rows = [reference.generate_parameters(kind, rng, dtype) for kind in reference.KINDS * 29]
    parameters = torch.tensor(rows, dtype=dtype).unbind(1)
    x = TruncatedNormal(*parameters).sample(seed=2)
    return [*parameters, x, torch.linspace(0, 1, len(x), dtype=dtype)]


@pytest.mark.sanitize
@each_function
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_every_backend_gives_the_same_bits(backend, name, dtype):
    def results(device):
        inputs = [tensor.to(device).requires_grad_() for tensor in mixed_inputs(dtype)]
        value = evaluate(name, *inputs)
        first = torch.autograd.grad(value.sum(), inputs, create_graph=True, materialize_grads=True)
        return [value, *first, *torch.autograd.grad(first[0].sum(), inputs[:4])]

    actual = results(backend)
    tr.set_cpu_target("scalar")
    expected = results("cpu")
    assert not any(tensor.isnan().any() for tensor in expected)
    assert_same(actual, expected)


@each_function
def test_threads_and_strides_change_no_bit(name):
    inputs = [tensor.repeat(200, 1) for tensor in mixed_inputs(torch.float32)]
    torch.set_num_threads(1)
    expected = evaluate(name, *inputs)
    torch.set_num_threads(3)
    assert_same(evaluate(name, inputs[0][0], *(t.T.contiguous().T for t in inputs[1:])), expected)


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "rsample"])
@pytest.mark.parametrize("dtype", FLOATS[:3])
def test_narrower_dtypes_are_rounded_last(backend, name, dtype):
    inputs = torch.tensor([[0.25, 3], [1.5, 0.5], [-1, -1], [2, 2], [0.5, 1], [0.25, 0.5]])
    expected = evaluate(name, *inputs.double()).float().to(dtype)
    assert_same(evaluate(name, *inputs.to(backend, dtype)), expected)


@each_function
@pytest.mark.parametrize("numbers", [(0.3, 1.5, -1, 2), (0, 1, 6, 7), (2, 1, 2.1, 2.4)])
def test_all_ways_to_a_second_derivative_agree(name, numbers):
    point = torch.tensor([*numbers, 0.7 * numbers[2] + 0.3 * numbers[3], 0.4], dtype=torch.float64)

    def function(inputs):
        return evaluate(name, *inputs.unbind())

    assert torch.autograd.gradcheck(function, point.requires_grad_(), check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, point, check_fwd_over_rev=True)
    expected = torch.autograd.functional.hessian(function, point)
    assert expected.any()
    forward, reverse = torch.func.jacfwd, torch.func.jacrev
    for outer in (forward, reverse):
        for inner in (forward, reverse):
            torch.testing.assert_close(outer(inner(function))(point), expected)
    _, product = torch.autograd.functional.hvp(function, point, point)
    torch.testing.assert_close(product, expected @ point)


@pytest.mark.parametrize("kind", reference.KINDS)
def test_second_derivatives_against_mpmath(kind):
    numbers = reference.generate_parameters(kind, np.random.default_rng(3), torch.float64)
    x = TruncatedNormal(*leaves(numbers)).icdf(torch.tensor(0.25, dtype=torch.float64)).item()
    point, p = torch.tensor([x, 0.25], dtype=torch.float64)
    with mp.workdps(160):
        spread = mp.sqrt(reference.TruncatedNormal(*numbers).variance())
        step = spread * mp.mpf(10) ** -15
        # The truth, and the size of a notable change in it.
        for name, truth, unit in [
            ("log_prob", lambda t: t.log_prob(x), 1),
            ("cdf", lambda t: t.cdf(x), 1),
            ("icdf", lambda t: t.quantile(0.25, x), spread),
            ("entropy", lambda t: t.entropy(), 1),
            ("variance", lambda t: t.variance(), spread**2),
        ]:

            def moved(i, by_i, j, by_j, truth=truth):
                steps = [by_i * (k == i) + by_j * (k == j) for k in range(4)]
                changed = [number + count * step for number, count in zip(numbers, steps)]
                return by_i * by_j * truth(reference.TruncatedNormal(*changed))

            hessian = torch.func.jacrev(
                torch.func.grad(lambda law, name=name: evaluate(name, *law, point, p))
            )(torch.tensor(numbers, dtype=torch.float64))
            for i, j in itertools.combinations_with_replacement(range(4), 2):
                true = sum(moved(i, a, j, b) for a in (1, -1) for b in (1, -1)) / (2 * step) ** 2
                close = pytest.approx(float(true), rel=1e-6, abs=float(1e-10 * unit / spread**2))
                assert hessian[i, j].item() == close and hessian[j, i].item() == close


def test_a_third_derivative_raises():
    (loc,) = leaves([0.3])
    derivative = TruncatedNormal(loc, 1.0, -1.0, 2.0).entropy()
    for _ in range(2):
        (derivative,) = torch.autograd.grad(derivative, loc, create_graph=True)
    with pytest.raises(NotImplementedError, match="no third"):
        derivative.backward()


@pytest.mark.parametrize("slope", [0, 0.4, 0.6, 3, 50, 1e4])
@pytest.mark.parametrize("side", [0.999, 1.001])
def test_both_sides_of_the_seam_between_narrow_and_wide_windows(slope, side):
    half = min(0.5, 1 / (slope + math.sqrt(slope**2 + 2)))
    numbers = (-slope, 1.0, 0.0, 2 * half * side) if slope else (0.0, 1.0, -side / 2, side / 2)
    law, truth = TruncatedNormal(*leaves(numbers)), reference.TruncatedNormal(*numbers)
    with mp.workdps(60):
        assert law.mean.item() == pytest.approx(float(truth.mean()), rel=2e-14, abs=0)
        assert law.variance.item() == pytest.approx(float(truth.variance()), rel=2e-13, abs=0)
        assert law.entropy().item() == pytest.approx(float(truth.entropy()), abs=1e-14)


def test_a_tail_so_far_that_its_variance_underflows():
    law = TruncatedNormal(*leaves([-1e200, 1.0, 0.0, math.inf]))
    assert law.mean.item() == pytest.approx(1e-200, rel=1e-14, abs=0)
    assert law.entropy().item() == pytest.approx(1 + math.log(1e-200), rel=1e-14)


@pytest.mark.parametrize("name", ["log_prob", "cdf", "entropy", "mean", "stddev", "kl"])
def test_unchecked_parameters_that_make_no_distribution_give_nan(backend, name):
    valid = [0, 1, -1, 1, 0.5, 0.5]
    inputs = torch.tensor(valid, device=backend)[:, None].repeat(1, 7)
    changes = [(0, math.inf), (0, math.nan), (1, 0), (1, -1), (2, 1), (3, math.nan)]
    for column, (row, value) in enumerate(changes):
        inputs[row, column] = value
    assert evaluate(name, *inputs).isnan().tolist() == [True] * 6 + [False]


def test_a_point_that_is_nan_gives_nan():
    law, x = TruncatedNormal(0.0, 1.0, -1.0, 1.0, validate_args=False), torch.tensor(math.nan)
    assert law.log_prob(x).isnan() and law.cdf(x).isnan()


def test_a_number_too_large_for_the_dtype_is_infinite():
    law = TruncatedNormal(torch.zeros(2, dtype=torch.float16), 1.0, -1e10, 65_505)
    assert (law.low.tolist(), law.high.tolist()) == ([-math.inf] * 2, [65_504] * 2)


@each_function
def test_nothing_passes_through_the_host(name):
    """As a CUDA graph needs. A meta tensor cannot be read, and the mode sees what is copied in."""
    devices = set()

    class Watcher(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            devices.update(a.device.type for a in args if torch.is_tensor(a))
            assert op is not torch.ops.aten.lift_fresh.default  # which torch.tensor(number) calls
            return op(*args, **(kwargs or {}))

    loc = torch.empty(3, device="meta", requires_grad=True)
    with Watcher():
        evaluate(name, loc, 0.5, -1.0, math.inf, loc, loc).sum().backward()
    assert devices == {"meta"} and loc.grad.shape == (3,)


def test_one_compiled_graph_serves_every_size(fresh_compiler):
    def loss(loc, x):
        law = TruncatedNormal(loc, 0.5, -1.0, 2.0)
        return (law.log_prob(x) + law.entropy() + law.rsample(seed=1)).sum()

    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True, dynamic=True)
    for stance, rows, columns in [("default", 5, 3), ("fail_on_recompile", 7, 4)]:
        inputs = [torch.rand(shape, requires_grad=True) for shape in ([columns], [rows, 1])]
        with torch.compiler.set_stance(stance):
            results = [torch.autograd.grad(f(*inputs), inputs) for f in (compiled, loss)]
        torch.testing.assert_close(*results)


def test_vmap_broadcasts_each_row():
    def row(loc, x):
        return TruncatedNormal(loc, torch.ones(3), -1.0, 2.0).log_prob(x).sum()

    loc, x = torch.rand(4), torch.rand(2, 4, 1)
    both = torch.func.grad_and_value(row, (0, 1))
    (by_loc, by_x), value = torch.vmap(both, (0, 1))(loc, x)
    for k in range(4):
        torch.testing.assert_close(((by_loc[k], by_x[k]), value[k]), both(loc[k], x[:, k]))


@pytest.mark.parametrize("names", [["rsample", "log_prob", "entropy"], *([n] for n in FUNCTIONS)])
def test_backward_saves_at_most_64_bytes_an_element(names):
    inputs = [tensor.clone().requires_grad_() for tensor in mixed_inputs(torch.float32)]
    storages = {}

    def note(tensor):
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        for name in names:
            evaluate(name, *inputs)
    assert 16 <= sum(map(len, storages.values())) / len(inputs[0]) <= 64


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((8, *torch.ones(4)), ValueError, "function=8"),
        ((0, *torch.ones(4)), TypeError, "a must be a tensor"),
        ((3, *torch.ones(5)), TypeError, "takes no a"),
        ((3, *torch.ones(4).long()), TypeError, "loc must be floating-point"),
        ((0, *torch.ones(4), torch.tensor(1j)), TypeError, "a must hold real numbers"),
        ((0, *torch.ones(4, 2), torch.ones(3)), ValueError, r"a has shape=\[3\]"),
        ((0, *torch.ones(4, 2), torch.ones(2, device="meta")), ValueError, "one device"),
    ],
)
def test_the_op_refuses(arguments, error, message):
    with pytest.raises(error, match=message):
        torch.ops.torchrand._truncated_normal_law(*arguments)
