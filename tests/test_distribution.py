import math

import numpy as np
import pytest
import reference
import torch
from helpers import assert_same, load_data
from reference import mp

import torchrand as tr
from torchrand.distributions import TruncatedNormal

CASES = load_data("truncated_normal.json")
NAMES = ("mean", "std", "low", "high")


def leaves(values, dtype=torch.float64):
    return [torch.tensor(float(value), dtype=dtype, requires_grad=True) for value in values]


def gradient(output, inputs):
    return [g.item() for g in torch.autograd.grad(output, inputs, materialize_grads=True)]


@pytest.mark.parametrize("case", CASES["samples"])
def test_recorded_values(case):
    distribution = TruncatedNormal(*leaves(case[name] for name in NAMES))
    close = {"rel": 1e-14, "abs": 1e-13 * case["true_std"]}
    assert distribution.mean.item() == pytest.approx(case["true_mean"], **close)
    assert distribution.stddev.item() == pytest.approx(case["true_std"], **close)
    quantiles = distribution.icdf(torch.tensor(CASES["probabilities"], dtype=torch.float64))
    assert quantiles.tolist() == pytest.approx(case["quantiles"], **close)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("case", CASES["gradients"])
def test_recorded_gradients(device, case, dtype):
    parameters = leaves((case[name] for name in NAMES), dtype)
    distribution = TruncatedNormal(*(p.to(device) for p in parameters))
    expected = case["gradient_of_true_mean"]
    assert gradient(distribution.mean, parameters) == pytest.approx(expected, rel=1e-6, abs=1e-12)
    distribution = TruncatedNormal(*(p.to(device) for p in parameters))
    sampled = distribution.rsample([400_000], seed=1).mean()
    assert gradient(sampled, parameters) == pytest.approx(expected, rel=0.02, abs=1e-6)
    log_prob = distribution.log_prob(
        torch.tensor(case["median"], dtype=torch.float64, device=device)
    )
    assert log_prob.item() == pytest.approx(case["log_prob_at_median"], rel=1e-10)


def true_gradient(function, parameters, natural_step):
    def partial(k):
        def moved(by):
            changed = [mp.mpf(p) + (by if i == k else 0) for i, p in enumerate(parameters)]
            return function(reference.TruncatedNormal(*changed))

        step = natural_step * mp.mpf(10) ** -12
        return float((moved(step) - moved(-step)) / (2 * step))

    return [partial(k) for k in range(4)]


@pytest.mark.parametrize("kind", reference.KINDS)
def test_generated_values_and_gradients_against_mpmath(kind):
    rng = np.random.default_rng(1)
    for _ in range(6):
        numbers = reference.generate_parameters(kind, rng, torch.float64)
        p = rng.uniform(0.001, 0.999)
        with mp.workdps(140):
            truth = reference.TruncatedNormal(*numbers)
            spread = float(mp.sqrt(truth.variance()))
            x = (
                TruncatedNormal(*leaves(numbers))
                .icdf(torch.tensor(p, dtype=torch.float64))
                .detach()
            )
            at = x.item()
            # Ours, the truth, and the size of a notable change in it.
            quantities = [
                (lambda d: d.mean, lambda t: t.mean(), spread),
                (lambda d: d.variance, lambda t: t.variance(), spread**2),
                (lambda d: d.entropy(), lambda t: t.entropy(), 1),
                (lambda d, x=x: d.log_prob(x), lambda t, at=at: t.log_prob(at), 1),
                (lambda d, x=x: d.cdf(x), lambda t, at=at: t.cdf(at), 1),
                (
                    lambda d, x=x, p=p: d.icdf(x.new_tensor(p)),
                    lambda t, p=p, at=at: t.quantile(p, at),
                    spread,
                ),
            ]
            for ours, theirs, unit in quantities:
                parameters = leaves(numbers)
                value = ours(TruncatedNormal(*parameters))
                assert value.item() == pytest.approx(
                    float(theirs(truth)), rel=1e-13, abs=1e-12 * unit
                )
                expected = true_gradient(theirs, numbers, spread)
                assert gradient(value, parameters) == pytest.approx(
                    expected, rel=1e-7, abs=1e-9 * unit / spread
                )


@pytest.mark.parametrize(
    "numbers", [(0.3, 1.5, -1, 2), (0, 1, 6, 7), (2, 1, 2, 2.01), (1, 0.1, -3, -2)]
)
def test_first_and_second_derivatives_in_every_mode(numbers):
    def outputs(p, *parameters):
        distribution = TruncatedNormal(*parameters)
        x = distribution.rsample([3], seed=1)
        return (
            x,
            distribution.icdf(p),
            distribution.log_prob(x),
            distribution.cdf(x),
            distribution.entropy(),
        )

    inputs = leaves((0.3, *numbers))
    assert torch.autograd.gradcheck(
        outputs, inputs, check_forward_ad=True, check_undefined_grad=False
    )
    assert torch.autograd.gradgradcheck(outputs, inputs, atol=1e-3, check_undefined_grad=False)


def test_deep_tails_and_the_ends_of_the_support():
    parameters = leaves((0, 1, -math.inf, math.inf))
    normal = TruncatedNormal(*parameters)
    p = torch.tensor([0, 1e-280, 1e-100, 1e-25, 1e-9, 1], dtype=torch.float64)
    torch.testing.assert_close(normal.icdf(p), torch.special.ndtri(p), rtol=1e-14, atol=0)
    torch.testing.assert_close(normal.cdf(normal.icdf(p)), p, rtol=1e-11, atol=0)
    assert all(map(math.isfinite, gradient(normal.icdf(p).nan_to_num(0, 0, 0).sum(), parameters)))
    tail = TruncatedNormal(*leaves((0, 1, -math.inf, -5)))
    torch.testing.assert_close(tail.cdf(tail.icdf(p)), p, rtol=1e-11, atol=0)

    unchecked = TruncatedNormal(0.0, 1.0, 1.0, 2.0, validate_args=False)
    points = torch.tensor([-math.inf, 0, 1, 2, 3, math.inf])
    assert unchecked.cdf(points).tolist() == [0, 0, 0, 1, 1, 1]
    assert unchecked.log_prob(points).isfinite().tolist() == [
        False,
        False,
        True,
        True,
        False,
        False,
    ]


def test_shapes_samples_and_mode():
    loc, high = torch.tensor([-5.0, 0.5, 5.0]), torch.tensor([[1.0], [2.0]])
    distribution = TruncatedNormal(loc.requires_grad_(), 1, 0, high)
    assert (distribution.batch_shape, distribution.event_shape) == ((2, 3), ())
    assert distribution.mode.tolist() == [[0, 0.5, 1], [0, 0.5, 2]]
    x = distribution.sample([2], seed=1)
    assert not x.requires_grad and distribution.support.check(x).all()
    assert_same(
        x, tr.parameterized_truncated_normal((2, 2, 3), loc[None, None], 1, 0, high[None], seed=1)
    )
    assert_same(distribution.rsample([2], seed=1), x)
    expanded = distribution.expand((2, 2, 3))
    assert_same(expanded.sample(seed=1), x)
    assert_same(expanded.log_prob(x), distribution.log_prob(x))
    for values in (expanded.mean, expanded.variance, expanded.entropy(), distribution.cdf(x)):
        assert (values.shape, values.dtype) == (x.shape, torch.float32)
    assert torch.distributions.Independent(distribution, 1).log_prob(x).shape == (2, 2)


@pytest.mark.parametrize("bounds", [(1, 2), (1, math.inf), (-math.inf, 2), (-math.inf, math.inf)])
def test_the_support_holds_its_ends_and_has_a_transform(bounds):
    distribution = TruncatedNormal(0.0, 1.0, *bounds).expand([2])
    assert distribution.support.check(torch.tensor([1.0, 2.0])).all()
    inside = torch.distributions.biject_to(distribution.support)(torch.tensor([-3.0, 3.0]))
    assert distribution.log_prob(inside).isfinite().all()


def test_the_last_quantile_follows_a_distant_bound():
    parameters = leaves((0, 0.02, -1, 1))
    assert gradient(TruncatedNormal(*parameters).icdf(torch.tensor(1.0)), parameters) == [
        0,
        0,
        0,
        1,
    ]


def test_validation():
    for bad, message in [
        ((0, 0, 0, 1), "scale"),
        ((math.inf, 1, 0, 1), "loc"),
        ((0, 1, 1, 1), "low"),
    ]:
        with pytest.raises(ValueError, match=message):
            TruncatedNormal(*bad, validate_args=True)
    with pytest.raises(ValueError, match="support"):
        TruncatedNormal(0, 1, 0, 1, validate_args=True).log_prob(torch.tensor(2.0))
    with pytest.raises(ValueError, match=r"value=1\.5"):
        TruncatedNormal(0, 1, 0, 1).icdf(torch.tensor(1.5))


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["inductor", "aot_eager"])
def test_compiles_as_one_graph(compiler):
    def loss(loc, scale):
        distribution = TruncatedNormal(loc, scale, 0.0, math.inf)
        x = distribution.rsample([5])
        total = x + distribution.log_prob(x)
        if compiler == "aot_eager":  # generating code for all of it takes minutes
            total = total + distribution.entropy() + distribution.mean + distribution.variance
            total = total + distribution.mode + distribution.icdf(distribution.cdf(x) / 2)
        return total.sum()

    results = []
    for variant in (torch.compile(loss, fullgraph=True, backend=compiler), loss):
        torch.manual_seed(1)
        parameters = [torch.tensor(v, requires_grad=True) for v in ([0.0, -50, 3], [1.0, 1, 0.1])]
        value = variant(*parameters)
        results.append([value, *torch.autograd.grad(value, parameters)])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)
