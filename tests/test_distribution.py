import math

import numpy as np
import pytest
import reference
import torch
from helpers import FLOATS, assert_same, load_data
from reference import mp
from torch.distributions import Normal, kl_divergence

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


@pytest.mark.parametrize("loc", [-1.0, 0.0, 1.0])
@pytest.mark.parametrize("at", [-1.0, 0.0, 1.0])
def test_derivatives_where_the_peak_a_bound_and_the_value_meet(loc, at):
    def derivatives(output, inputs):
        (first,) = torch.autograd.grad(output, inputs, create_graph=True)
        return [first.item(), *gradient(first, inputs)]

    x = torch.tensor(at, dtype=torch.float64)
    for ours, theirs in [
        (lambda d: d.cdf(x), lambda t: t.cdf(at)),
        (lambda d: d.log_prob(x), lambda t: t.log_prob(at)),
        (lambda d: d.entropy(), lambda t: t.entropy()),
        (lambda d: d.mean, lambda t: t.mean()),
        (lambda d: d.variance, lambda t: t.variance()),
    ]:
        inputs = leaves([loc])
        true = [
            float(mp.diff(lambda m, f=theirs: f(reference.TruncatedNormal(m, 1, -1, 1)), loc, n))
            for n in (1, 2)
        ]
        actual = derivatives(ours(TruncatedNormal(*inputs, 1.0, -1.0, 1.0)), inputs)
        assert actual == pytest.approx(true, abs=1e-9)


class Policy(torch.nn.Module):
    def forward(self, loc):
        law = TruncatedNormal(loc, 1.0, -1.0, 2.0, validate_args=False)
        return law.rsample(seed=1) + 2 * law.icdf(torch.tensor(0.3))


@pytest.mark.slow
@pytest.mark.parametrize(
    "convert",
    [
        lambda policy: lambda loc: torch.vmap(policy)(loc[None]),
        lambda policy: torch.func.functionalize(policy),
        lambda policy: torch.export.export(policy, (torch.zeros(3),)).module(),
        lambda policy: torch.export.export(policy, (torch.zeros(3),), strict=True).module(),
    ],
)
def test_quantiles_keep_their_gradient_when_the_input_hides_that_it_needs_one(convert):
    loc = torch.rand(3, requires_grad=True)
    gradients = [torch.autograd.grad(f(loc).sum(), loc) for f in (convert(Policy()), Policy())]
    torch.testing.assert_close(*gradients)


def test_steps_follow_the_batch_or_else_the_sample_shape():
    loc, steps = torch.tensor([[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]), [7, 8]
    for sample_shape in [(), (2,), (5, 4)]:
        both = TruncatedNormal(loc, 1.0, -1.0, 9.0).rsample(sample_shape, step=steps)
        for row, step in enumerate(steps):
            alone = TruncatedNormal(loc[row], 1.0, -1.0, 9.0).rsample(sample_shape, step=step)
            assert_same(both[..., row, :], alone)
    law = TruncatedNormal(0.0, 1.0, -1.0, 1.0)
    assert_same(law.sample([2, 3], step=steps)[1], law.sample([3], step=8))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("bounds", [(-0.3, 0.3), (0.7, 0.74), (1e-7, 0.1), (-math.inf, -3.3)])
def test_samples_lie_within_bounds_given_as_numbers(dtype, bounds):
    loc = torch.zeros(50_000, dtype=dtype)
    x = TruncatedNormal(loc, 1.0, *bounds).rsample(seed=1)
    assert bounds[0] <= x.min().item() and x.max().item() <= bounds[1]
    rounded = TruncatedNormal(loc, 1.0, *torch.tensor(bounds, dtype=dtype)).sample(seed=1)
    inside = (bounds[0] <= rounded.double()) & (rounded.double() <= bounds[1])
    assert_same(x[inside], rounded[inside])


def test_the_support_of_tensor_bounds_that_are_infinite_in_places():
    low, high = torch.tensor([[1, 1, -math.inf, -math.inf], [2, math.inf, 2, math.inf]]).double()
    law = TruncatedNormal(0.0, 1.0, low.requires_grad_(), high.requires_grad_())
    free = torch.tensor([[-3.0], [0.5]], dtype=torch.float64).repeat(1, 4).requires_grad_()
    for registry in (torch.distributions.biject_to, torch.distributions.transform_to):
        transform = registry(law.support)
        inside = transform(free)
        assert law.support.check(inside).all()
        torch.testing.assert_close(transform.inv(inside), free)
        slope, *by_bounds = torch.autograd.grad(inside.sum(), [free, low, high])
        torch.testing.assert_close(transform.log_abs_det_jacobian(free, inside), slope.log())
        assert all(part.isfinite().all() for part in by_bounds)
    finite = torch.distributions.biject_to(torch.distributions.constraints.interval(1, 2))
    torch.testing.assert_close(inside[:, 0], finite(free[:, 0]))


def test_a_subclass_may_also_be_a_module():
    class Both(TruncatedNormal, torch.nn.Module):
        def __init__(self):
            torch.nn.Module.__init__(self)
            TruncatedNormal.__init__(self, torch.nn.Parameter(torch.zeros(())), 1.0, -1.0, 1.0)

    law = Both()
    law.rsample().backward()
    assert [name for name, p in law.named_parameters() if p.grad > 0] == ["loc"]


@pytest.mark.parametrize(
    ("p", "q"),
    [
        ((0.2, 0.5, -1, 1), (-0.1, 0.8, -1, 1)),
        ((0, 1, 30, 31), (0.5, 1.1, 29, math.inf)),
        ((0, 1, 2, 2.0001), (5, 3, 1, 4)),
        ((3, 0.1, -math.inf, 0), (0, 2, -math.inf, math.inf)),
    ],
)
def test_kl_divergence_and_its_gradient_against_mpmath(p, q):
    def truth(*numbers):
        a, b = reference.TruncatedNormal(*numbers[:4]), reference.TruncatedNormal(*numbers[4:])
        square = (a.variance() + (a.mean() - b.loc) ** 2) / b.scale**2
        return square / 2 + mp.log(mp.sqrt(2 * mp.pi) * b.scale * b.total) - a.entropy()

    inputs = leaves(p + q)
    kl = kl_divergence(TruncatedNormal(*inputs[:4]), TruncatedNormal(*inputs[4:]))
    assert kl.item() == pytest.approx(float(truth(*p, *q)), rel=1e-11)
    orders = torch.eye(8, dtype=torch.int64).tolist()
    true = [
        float(mp.diff(truth, p + q, n)) if math.isfinite(x) else 0 for x, n in zip(p + q, orders)
    ]
    assert gradient(kl, inputs) == pytest.approx(true, rel=1e-7, abs=1e-9)


def test_kl_divergence_with_normals_and_wider_supports():
    p, q = Normal(torch.tensor([0.0, 2.0]), 1.5), Normal(torch.tensor([[1.0], [-3.0]]), 0.7)
    whole_p, whole_q = (TruncatedNormal(x.loc, x.scale, -math.inf, math.inf) for x in (p, q))
    for pair in [(whole_p, q), (p, whole_q), (whole_p, whole_q)]:
        torch.testing.assert_close(kl_divergence(*pair), kl_divergence(p, q))
    narrow = TruncatedNormal(0.2, 0.5, -1.0, 1.0)
    assert kl_divergence(narrow, narrow) == 0
    assert kl_divergence(p, narrow).isposinf().all()
    assert kl_divergence(narrow, TruncatedNormal(0.2, 0.5, -1.0, 0.9)) == math.inf
    other = TruncatedNormal(-0.1, 0.8, -1.0, 1.0)
    assert kl_divergence(narrow, other) == pytest.approx(0.1118468, abs=1e-6)
