"""Long statistical checks. Each also runs on a deliberately broken sampler, and must notice."""

import math
import re
import subprocess
from collections.abc import Callable, Iterator

import numpy as np
import permutation_statistics
import reference
import torch
from scipy import stats
from torch import Tensor

import torchrand as tr

FALSE_ALARM = 1e-6
Words = Callable[[int], Tensor]

# dieharder's tests, without those that its authors mark as suspect and the slowest.
DIEHARDER_TESTS = [0, 1, 3, 4, 8, 9, 10, 11, 12, 13, 15, 16, 100, 101, 202, 203, 204, 205, 206, 209]


def words(shape: tuple[int, ...], **seeds: object) -> Tensor:
    return tr.uniform(shape, -(2**31), 2**31, torch.int32, **seeds)


def one_stream(chunk: int) -> Tensor:
    key, size = torch.ops.torchrand._make_key(torch.empty(0), 1, 0, 0), 2**20
    bounds, window = (-(2**31), None, 2**31, None), ([2**62], [chunk * size])
    return torch.ops.torchrand._uniform(key, [size], torch.int32, *bounds, *window)


def interleaved(name: str) -> Words:
    """Word i of 64 neighbouring streams, then word i + 1 of each, and so on."""

    def chunk_of(chunk: int) -> Tensor:
        values = range(64 * chunk + 1, 64 * chunk + 65)
        return torch.stack([words((2**14,), **{name: value}) for value in values], 1)

    return chunk_of


def dieharder(source: Words, tests: list[int]) -> list[str]:
    """The verdicts. A weak result is rerun with more samples until it passes or fails."""
    verdicts, chunk = [], 0
    for test in tests:
        command = ["dieharder", "-g", "200", "-d", str(test), "-Y", "1", "-k", "2"]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        ) as process:
            try:
                while True:
                    process.stdin.write(source(chunk).numpy().tobytes())
                    chunk += 1
            except BrokenPipeError:
                verdicts += re.findall(r"PASSED|FAILED", process.stdout.read().decode())
    return verdicts


def check_dieharder() -> Iterator[str]:
    sources = {"one stream": one_stream}
    sources |= {f"neighbouring {name}s": interleaved(name) for name in ("seed", "seed2", "step")}
    for name, source in sources.items():
        verdicts = dieharder(source, DIEHARDER_TESTS)
        assert len(verdicts) >= len(DIEHARDER_TESTS) and "FAILED" not in verdicts, (name, verdicts)
        yield f"{name}: {len(verdicts)} passed"

    def step_as_offset(chunk: int) -> Tensor:
        return one_stream(chunk)[: 2**14 + 63].unfold(0, 64, 1)

    broken = dieharder(step_as_offset, [0, 15, 100])
    assert "FAILED" in broken
    yield f"broken (steps only shift the stream): {broken.count('FAILED')} of {len(broken)} failed"


def fit_p_value(x: Tensor, truth: reference.TruncatedNormal) -> float:
    """Chi-square over about 40 cells, whose edges lie midway between floats."""
    pilot, x = x[:4000].sort().values, x[4000:].sort().values
    edges = pilot[100::100].unique()
    edges = edges[edges < pilot[-1]]
    above = edges.nextafter(edges.new_tensor(math.inf))
    midway = [(reference.mp.mpf(a) + b) / 2 for a, b in zip(edges.tolist(), above.tolist())]
    expected = np.diff([0, *(float(truth.cdf(edge)) for edge in midway), 1]) * len(x)
    observed = np.diff([0, *torch.searchsorted(x, edges, right=True).tolist(), len(x)])
    return stats.chisquare(observed, expected).pvalue if len(edges) else 1.0


def check_goodness_of_fit() -> Iterator[str]:
    rng, n = np.random.default_rng(0), 1_000_000
    for dtype in (torch.float32, torch.float64):
        p_values = []
        for step, kind in enumerate(reference.KINDS * 40):
            parameters = reference.generate_parameters(kind, rng, dtype)
            x = tr.parameterized_truncated_normal([n], *parameters, dtype, step=step)
            p_values.append(fit_p_value(x, reference.TruncatedNormal(*parameters)))
        x = tr.truncated_normal([20 * n], dtype=dtype, seed=1)
        p_values.append(fit_p_value(x, reference.TruncatedNormal(0, 1, -2, 2)))
        spread = stats.kstest(p_values, "uniform").pvalue
        assert min(p_values) * len(p_values) > FALSE_ALARM and spread > FALSE_ALARM, min(p_values)
        yield f"{dtype}, {len(p_values)} sets: least p {min(p_values):.1e}, KS p {spread:.2f}"

    x = tr.parameterized_truncated_normal([n], 0, 1.01, 1, math.inf, seed=1)
    broken = fit_p_value(x, reference.TruncatedNormal(0, 1, 1, math.inf))
    assert broken < FALSE_ALARM
    yield f"broken (std 1% too large): p {broken:.0e}"


def check_tail_counts() -> Iterator[str]:
    chunks, out, levels = 2500, torch.empty(4_000_000), [4.0, 4.5, 5.0, 5.5, 6.0]
    far = []
    for step in range(chunks):
        magnitudes = tr.init.trunc_normal_(out, 0, 1, -math.inf, math.inf, step=step).abs_().numpy()
        far.append(magnitudes[magnitudes > levels[0]])
    tails = np.concatenate(far)

    def least_p(values: np.ndarray) -> float:
        counts = [int((values > level).sum()) for level in levels]
        total = chunks * len(out)
        return min(
            stats.binomtest(k, total, 2 * stats.norm.sf(z)).pvalue for k, z in zip(counts, levels)
        )

    assert least_p(tails) > FALSE_ALARM
    for level in levels:
        yield f"beyond {level}: {(tails > level).sum()}, expected {2e10 * stats.norm.sf(level):.0f}"
    broken = least_p(tails.clip(max=5.42))
    assert broken < FALSE_ALARM
    yield f"least p {least_p(tails):.2f}; broken (24-bit fractions): p {broken:.0e}"


def shuffled_rows(trials: int, n: int, independent: bool) -> np.ndarray:
    rows = torch.arange(n, dtype=torch.int32).expand(trials, n)
    return tr.shuffle(rows, 1, independent, step=n if independent else torch.arange(trials)).numpy()


def check_permutations() -> Iterator[str]:
    tests = permutation_statistics
    p_values = [
        tests.whole(shuffled_rows(4_000_000, n, each))
        for n in range(2, 9)
        for each in (False, True)
    ]
    # Words a permutation, swaps or cipher, the split of the index, and the number of rounds.
    sizes = [
        5,
        6,
        9,
        10,
        255,
        256,
        257,
        272,
        273,
        511,
        512,
        513,
        1024,
        1025,
        2048,
        2049,
        4095,
        4096,
        4097,
    ]
    for n in sizes:
        for independent in (False, True):
            orders = shuffled_rows(min(1_000_000, 100_000_000 // n), n, independent)
            p_values += [
                tests.position(orders),
                tests.pairs(orders),
                tests.parity(orders[: 20_000_000 // n]),
            ]
    assert min(p_values) * len(p_values) > FALSE_ALARM, min(p_values)
    yield f"{len(p_values)} tests: least p {min(p_values):.1e}"

    # Too long to make whole: the top and bottom bits of two entries, and of their difference.
    p_values = []
    for n in (2**31 - 1, 2**31, 2**32, 2**32 + 1, 2**62, 2**62 + 1, 2**63 - 1):
        entries = torch.vmap(lambda step, n=n: tr.permutation(n, count=2, step=step))(
            torch.arange(2_000_000)
        )
        for values in (entries[:, 0], (entries[:, 1] - entries[:, 0]) % n):
            for cells in (values % 256, values // -(-n // 256)):
                p_values.append(stats.chisquare(cells.bincount(minlength=256)).pvalue)
    assert min(p_values) * len(p_values) > FALSE_ALARM, min(p_values)
    yield f"{len(p_values)} tests at lengths from 2^31 to 2^63: least p {min(p_values):.1e}"

    good, rows = shuffled_rows(20_000, 257, True), np.arange(20_000)[:, None]
    cyclic = np.empty_like(good)
    cyclic[rows, good] = np.roll(good, 1, 1)
    rotations = (good[:, :1] + np.arange(257)) % 257

    def by_tying_keys(n: int) -> np.ndarray:
        return tr.uniform((200_000, n), 0, 16, torch.int32, seed=1).argsort(stable=True).numpy()

    broken = {
        "parity (only single cycles)": tests.parity(cyclic),
        "position (sorting by keys that tie)": tests.position(by_tying_keys(57)),
        "pairs (only rotations)": tests.pairs(rotations),
        "whole (sorting by keys that tie)": tests.whole(by_tying_keys(4)),
    }
    for name, p in broken.items():
        assert p < FALSE_ALARM, name
        yield f"broken, {name}: p {p:.0e}"
