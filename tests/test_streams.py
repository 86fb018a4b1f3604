"""The bits: known answers, the documented layout, and pinned values."""

import hashlib
import math

import numpy as np
import pytest
import reference
import torch
from helpers import FLOATS, INTEGERS, SAMPLERS, SIGNIFICANCE, assert_same, bits, load_data
from scipy import stats

import torchrand as tr

# Random123's known answers for Philox4x32-10, as (counter, key, block), low word first.
KNOWN_ANSWERS = [
    ([0, 0, 0, 0], [0, 0], [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([0xFFFFFFFF] * 4, [0xFFFFFFFF] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
        [0xA4093822, 0x299F31D0],
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]


def joined(words):
    return sum(word << 32 * i for i, word in enumerate(words))


def raw_words(key, counter, count, device):
    numbers = [key, counter >> 64, counter & reference.M64]
    key = torch.tensor(numbers, dtype=torch.uint64).view(torch.int64).to(device)
    op = torch.ops.torchrand._tensorflow_uniform_int
    return (op(key, [count], torch.int32, -(2**31), None, 2**31).long() + 2**31).tolist()


@pytest.mark.parametrize(("counter", "key", "block"), KNOWN_ANSWERS)
def test_philox_known_answers(backend, counter, key, block):
    assert reference.philox(joined(counter), joined(key)) == joined(block)
    assert raw_words(joined(key), joined(counter), 4, backend) == block


def test_counter_carries_into_its_second_word(backend):
    start = 2**32 - 21
    words = raw_words(7, start, 400, backend)
    for block in range(100):
        assert joined(words[4 * block : 4 * block + 4]) == reference.philox(start + block, 7)


@pytest.mark.parametrize("seeds", [(1, 0, 0), (0, 0, 0), (2**64 - 1, -7, 2**63), (-(2**63), 5, -1)])
def test_uniform_reads_the_documented_words(backend, seeds):
    named = dict(zip(("seed", "seed2", "step"), seeds))
    for dtype, width, kept in [(torch.float32, 32, 24), (torch.float64, 64, 53)]:
        words = [reference.word("uniform", width, i, *seeds) for i in range(70)]
        expected = [(word >> width - kept) / 2**kept for word in words]
        assert tr.uniform([70], dtype=dtype, device=backend, **named).tolist() == expected


@pytest.mark.parametrize("n", [1, 2, 5, 6, 255, 256, 257, 1000, 4096, 4097, 2**32 + 9, 2**63 - 1])
def test_permutation_follows_the_documented_algorithm(backend, n):
    count = min(n, 20)
    for start in (0, n - count):
        expected = [reference.permutation_entry(n, start + i, seed=9) for i in range(count)]
        assert tr.permutation(n, start, count, device=backend, seed=9).tolist() == expected


@pytest.mark.parametrize("n", [7, 300])
def test_independent_slices_take_consecutive_permutations(backend, n):
    value = torch.arange(n, device=backend)[None, :, None].expand(2, n, 3)
    shuffled = tr.shuffle(value, 1, True, seed=9)
    for number in range(6):
        expected = [reference.permutation_entry(n, i, 9, number) for i in range(7)]
        assert shuffled[number // 3, :7, number % 3].tolist() == expected


def pinned_draws(device):
    seeds, n = {"seed": 42, "seed2": 7, "step": 3}, 5000
    for dtype in FLOATS:
        for name, (op, parameters) in SAMPLERS.items():
            yield f"{name} {dtype}", op([n], *parameters, dtype, device, **seeds)
        for name, bounds in {"tail": (9, math.inf), "flat": (-(2**-20), 2**-14)}.items():
            op = tr.parameterized_truncated_normal
            yield f"{name} {dtype}", op([n], 0, 1, *bounds, dtype, device, **seeds)
    for dtype in INTEGERS:
        yield f"uniform {dtype}", tr.uniform([n], 3, 100, dtype, device, **seeds)
    for length in (10, 1000, n):
        yield f"permutation {length}", tr.permutation(length, device=device, **seeds)
    rows = torch.arange(n, device=device).view(-1, 10)
    yield "bernoulli", tr.bernoulli([n], 0.3, device=device, **seeds)
    for dtype in FLOATS:
        x = tr.uniform([n], 0, 8, dtype, device, seed=1)
        yield f"dropout {dtype}", tr.dropout(x, 0.3, **seeds)
        yield f"categorical {dtype}", tr.categorical(x, 500, **seeds)
        yield f"multinomial {dtype}", tr.multinomial(x, 500, True, **seeds)
        yield f"multinomial without replacement {dtype}", tr.multinomial(x, 500, **seeds)
    yield "independent shuffle", tr.shuffle(rows, 1, True, **seeds).flatten()


def summary(tensor):
    digest = hashlib.sha256(bits(tensor).numpy()).hexdigest()[:16]
    return {"first": tensor[:3].tolist(), "sha256": digest}


@pytest.mark.sanitize
def test_pinned_values(backend):
    """A failure here means that a released stream has changed."""
    assert {name: summary(x) for name, x in pinned_draws(backend)} == load_data("pinned.json")


def test_distributions_and_neighbouring_seeds_are_independent():
    n = 100_000
    draws = [op([n], *parameters, seed=1) for op, parameters in SAMPLERS.values()]
    draws += [tr.uniform([n], 0, 1000, torch.int32, seed=1), tr.permutation(n, seed=1)]
    draws += [tr.dropout(torch.ones(n), 0.375, seed=1), tr.categorical(torch.ones(99), n, seed=1)]
    for other in [{"seed": 2}, {"seed2": 1}, {"step": 1}, {"seed": 1, "step": 1}, {}, {}]:
        draws.append(tr.uniform([n], **other))
    correlations = torch.corrcoef(torch.stack([x.double() for x in draws])).triu(1)
    assert correlations.abs().max() * n**0.5 < stats.norm.isf(SIGNIFICANCE / len(draws) ** 2)


def test_forms_of_one_seed_agree():
    expected = tr.uniform([9], seed=-1, seed2=2)
    assert_same(tr.uniform([9], seed=2**64 - 1, seed2=2, step=0), expected)
    assert_same(tr.uniform([9], seed=-1, seed2=2, step=torch.tensor(0)), expected)
    assert_same(tr.uniform([9], options=tr.Options(-1, 2)), expected)
    assert_same(tr.uniform([9], options=tr.Options().seed2(2).seed(2**64 - 1)), expected)


def test_seeded_calls_leave_the_generator_alone():
    state = torch.get_rng_state()
    assert_same(tr.uniform([9], step=0), tr.uniform([9], step=0))
    assert torch.equal(torch.get_rng_state(), state)


def test_unseeded_calls_follow_the_generator(device):
    torch.manual_seed(5)
    first, second = tr.uniform([9], device=device), tr.uniform([9], device=device)
    assert not torch.equal(first, second)
    torch.manual_seed(5)
    generator = torch.Generator(device).manual_seed(5)
    assert_same(tr.uniform([9], device=device, generator=generator), first)
    assert_same(tr.uniform([9], device=device, options=tr.Options()), first)


def test_options_are_immutable_values():
    options = tr.Options(1, 2)
    assert options.seed(3) == tr.Options(3, 2) != options
    assert len({options, tr.Options().seed(1).seed2(2)}) == 1
    assert repr(options) == "Options(seed=1, seed2=2)"
    for name in ("seed", "_seed"):
        with pytest.raises(AttributeError, match="immutable"):
            setattr(options, name, 4)


def test_forms_of_steps_agree(device):
    steps = [3, 4, 100]
    expected = tr.uniform([3, 2], seed=1, step=torch.tensor(steps))
    frozen = np.array(steps[::-1])[::-1]
    frozen.flags.writeable = False
    forms = [steps, tuple(steps), frozen, np.array(steps, np.uint16), list(np.array(steps))]
    for step in forms + [torch.tensor(steps, dtype=dtype, device=device) for dtype in INTEGERS]:
        assert_same(tr.uniform([3, 2], device=device, seed=1, step=step), expected)
    for wrapped in ([2**64 - 1], np.array([2**64 - 1], np.uint64), torch.tensor(-1).to(torch.int8)):
        assert_same(tr.uniform([1], device=device, step=wrapped), tr.uniform([1], step=-1))
    assert_same(
        tr.uniform([9], seed=-1, seed2=2**63), tr.uniform([9], options=tr.Options(-1, 2**63))
    )


ROW_CALLS = [
    lambda x, **rng: tr.normal(x.shape, device=x.device, **rng),
    lambda x, **rng: tr.bernoulli_(x.clone(), **rng),
    lambda x, **rng: tr.dropout(x, **rng),
    lambda x, **rng: tr.shuffle(x, -1, **rng),
    lambda x, **rng: tr.permutation(9, device=x.device, **rng),
    lambda x, **rng: tr.categorical(x, **rng),
    lambda x, **rng: tr.multinomial(x, 3, **rng),
    lambda x, **rng: tr.multinomial(x, 3, True, **rng),
]


@pytest.mark.sanitize
@pytest.mark.parametrize("call", ROW_CALLS)
def test_each_row_may_have_its_own_seeds(backend, call):
    x, seeds, steps = torch.rand(3, 37, device=backend), [0, 2**64 - 1, 5], [0, 4, 4]
    rows = [call(x[i], seed=seeds[i], seed2=0, step=steps[i]) for i in range(3)]
    assert_same(call(x, seed=seeds, seed2=torch.tensor(0), step=steps), torch.stack(rows))
    rows = [call(x[i], seed=0, seed2=steps[i], step=0) for i in range(3)]
    assert_same(call(x, seed2=np.array(steps, np.uint8)), torch.stack(rows))
    assert_same(call(x, seed=torch.tensor(0, device=backend)), call(x, step=0))
