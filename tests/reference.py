"""Independent truth: the streams as docs/streams.md defines them, and mpmath's distributions."""

import bisect
import hashlib
import itertools
from fractions import Fraction

import mpmath
import numpy as np
import torch

import torchrand  # noqa: F401 (registers the ops)

mp = mpmath.mp.clone()
mp.dps = 80

MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
WEYL = (0x9E3779B9, 0xBB67AE85)
M32, M64 = 2**32 - 1, 2**64 - 1


def philox(counter, key):
    """A 128-bit counter and a 64-bit key to a 128-bit block, as Python integers."""
    c = [counter >> 32 * i & M32 for i in range(4)]
    for r in range(10):
        k0, k1 = ((key >> 32 * i) + r * WEYL[i] & M32 for i in range(2))
        p, q = MULTIPLIERS[0] * c[0], MULTIPLIERS[1] * c[2]
        c = [q >> 32 ^ c[1] ^ k0, q & M32, p >> 32 ^ c[3] ^ k1, p & M32]
    return sum(word << 32 * i for i, word in enumerate(c))


def tag(name):
    return int.from_bytes(name.encode() + b"\0", "big")


def word(name, bits, index, seed, seed2=0, step=0, level=0):
    derived = philox((seed2 & M64) << 64 | step & M64, seed & M64)
    block, part = divmod(index, 128 // bits)
    upper = derived >> 64 ^ tag(name) + level
    return philox(upper << 64 | block, derived & M64) >> bits * part & 2**bits - 1


def permutation_entry(n, index, seed, number=0):
    if n <= 256:
        order, count = [0] * n, (n + 2) // 4
        for i in range(1, n):
            if i % 4 == 1:
                rest = word("permute", 64, number * count + i // 4, seed)
            j, rest = divmod(rest * (i + 1), 2**64)
            order[i], order[j] = order[j], i
        return order[index]

    def mix(x):
        x = x * 0x9E3779B1 & M32
        return (x ^ x >> 15) * 0x85EBCA6B & M32

    bits = (n - 1).bit_length()
    low_size = 2 ** max(bits // 2, bits - 31)
    high_size = -(-n // low_size)
    keys = [word("permute", 32, 16 * number + r, seed) for r in range(16 if n <= 4096 else 12)]
    while True:
        high, low = divmod(index, low_size)
        for first, second in zip(keys[::2], keys[1::2]):
            low = (low + (mix(high ^ first) * low_size >> 32)) % low_size
            high = (high + (mix(low ^ second) * high_size >> 32)) % high_size
        index = high * low_size + low
        if index < n:
            return index


def is_below(p, name, index, seed):
    """Whether a fraction of 64 bits, 16 from each level, lies below p."""
    parts = [word(name, 16, index, seed, level=level) for level in range(4)]
    return sum(part << 48 - 16 * k for k, part in enumerate(parts)) < int(Fraction(p) * 2**64)


def chosen(weights, indices, seed):
    """For weights that are exact multiples of 2^-52 of their greatest."""
    unit = Fraction(max(weights)) / 2**52
    sums = list(itertools.accumulate(int(Fraction(weight) / unit) for weight in weights))
    return [bisect.bisect(sums, word("choice", 64, i, seed) * sums[-1] >> 64) for i in indices]


def race_order(weights, first_index, seed):
    def time(j):
        u = (mp.mpf(word("race", 64, first_index + j, seed) >> 1) + 0.5) / 2**63
        return -mp.log1p(-u) / weights[j]

    return sorted((j for j, weight in enumerate(weights) if weight > 0), key=time)


def seeded_block(seed, seed2, step):
    """The digest's eight words, and the words of torch's, NumPy's and Python's twisters."""
    message = b"".join((value & M64).to_bytes(8, "little") for value in (seed, seed2, step))
    digest = int.from_bytes(hashlib.blake2b(message).digest(), "little")
    words = [digest >> 64 * i & M64 for i in range(8)]
    (a, b, c, count), halves = words[:4], []
    for i in range(937):
        result = a + b + count + i & M64
        a, b, c = b ^ b >> 11, 9 * c & M64, (c << 24 | c >> 40) + result & M64
        halves += [result & M32, result >> 32]
    return words, halves[:624], halves[624:1248], halves[1250:]


def keys_giving(words, name):
    """A key for each block of `words`, with which a sampler reads just those: Philox backwards."""
    c = list(np.ascontiguousarray(words).view(np.uint32).reshape(-1, 4).T)

    def high_product(x, multiplier):
        return (x.astype(np.uint64) * np.uint64(multiplier) >> np.uint64(32)).astype(np.uint32)

    inverses = [np.uint32(pow(multiplier, -1, 2**32)) for multiplier in MULTIPLIERS]
    for r in reversed(range(10)):
        k0, k1 = (np.uint32(r * weyl & M32) for weyl in WEYL)
        c0, c2 = c[3] * inverses[0], c[1] * inverses[1]
        c1, c3 = c[0] ^ high_product(c2, MULTIPLIERS[1]), c[2] ^ high_product(c0, MULTIPLIERS[0])
        c = [c0, c1 ^ k0, c2, c3 ^ k1]
    position, upper = np.stack(c, 1).view(np.uint64).T
    keys = np.stack([np.zeros_like(upper), upper ^ np.uint64(tag(name)), position], 1)
    return torch.from_numpy(keys.view(np.int64))


TAGS = {
    "uniform": "uniform",
    "truncated_normal": "2sigma",
    "parameterized_truncated_normal": "bounded",
    "normal": "normal",
    "exponential": "expon",
}


def word_bits(dtype):
    return 64 if dtype.itemsize == 8 else 32


def sample_from_words(op, words, dtype, *parameters, device="cpu"):
    """Runs the real kernel on chosen words. Their count must be a multiple of 4."""
    words = np.asarray(words, dtype=f"uint{word_bits(dtype)}")
    keys = keys_giving(words, TAGS[op] if dtype.is_floating_point else "integer").to(device)
    arguments = [part for value in parameters for part in (value, None)]
    kernel = getattr(torch.ops.torchrand, f"_{op}")
    return kernel(keys, [len(keys), len(words) // len(keys)], dtype, *arguments).flatten().cpu()


class TruncatedNormal:
    def __init__(self, mean, std, low, high):
        self.loc, self.scale, self.low, self.high = (mp.mpf(x) for x in (mean, std, low, high))
        self.a, self.b = self.standard(self.low), self.standard(self.high)
        self.total = self.mass(self.a, self.b)

    def standard(self, x):
        return (mp.mpf(x) - self.loc) / self.scale

    @staticmethod
    def mass(a, b):
        a, b = (a, b) if a + b > 0 else (-b, -a)
        if a < 1:
            return (mp.erf(b / mp.sqrt(2)) - mp.erf(a / mp.sqrt(2))) / 2
        return (mp.erfc(a / mp.sqrt(2)) - mp.erfc(min(b, a + 1000) / mp.sqrt(2))) / 2

    def cdf(self, x):
        z = min(max(self.standard(x), self.a), self.b)
        return self.mass(self.a, z) / self.total if z > self.a else mp.mpf(0)

    def sf(self, x):
        z = min(max(self.standard(x), self.a), self.b)
        return self.mass(z, self.b) / self.total if z < self.b else mp.mpf(0)

    def log_prob(self, x):
        return mp.log(mp.npdf(self.standard(x)) / (self.total * self.scale))

    def quantile(self, p, near):
        """Newton's method, from a start that is `near` enough."""
        x = mp.mpf(near)
        for _ in range(8):
            x = x - (self.cdf(x) - p) / mp.exp(self.log_prob(x))
        return x

    def edge_terms(self, power):
        a, b = (0 if mp.isinf(z) else z**power * mp.npdf(z) for z in (self.a, self.b))
        return (a - b) / self.total

    def mean(self):
        return self.loc + self.scale * self.edge_terms(0)

    def variance(self):
        return self.scale**2 * (1 + self.edge_terms(1) - self.edge_terms(0) ** 2)

    def entropy(self):
        return mp.log(mp.sqrt(2 * mp.pi * mp.e) * self.scale * self.total) + self.edge_terms(1) / 2


KINDS = ["central", "one-sided", "unbounded", "tail", "far tail", "narrow", "tiny", "distant mean"]


def generate_parameters(kind, rng, dtype):
    """(mean, std, low, high) of that kind, exact in `dtype`."""

    def log_uniform(low, high):
        return 10 ** rng.uniform(low, high)

    while True:
        std = log_uniform(-6, 6)
        mean = rng.choice([0, rng.normal() * std * log_uniform(-1, 2)])
        a, width = {
            "central": (rng.uniform(-5, 4), log_uniform(-0.7, 1)),
            "one-sided": (rng.uniform(-8, 5), np.inf),
            "unbounded": (-rng.choice([np.inf, log_uniform(0.5, 6)]), np.inf),
            "tail": (rng.uniform(3.5, 15), rng.choice([np.inf, log_uniform(-2, 1)])),
            "far tail": (log_uniform(1, 3), rng.choice([np.inf, log_uniform(-3, 1)])),
            "narrow": (rng.uniform(-5, 5) * log_uniform(-3, 0), log_uniform(-4, -0.5)),
            "tiny": (rng.normal() * (size := log_uniform(-20, -4)), size),
            "distant mean": (log_uniform(0.5, 9), rng.choice([np.inf, log_uniform(-10, 0)])),
        }[kind]
        mean = {"tiny": 0, "distant mean": -a * std}.get(kind, mean)
        low = 0 if kind == "distant mean" else mean + a * std
        high = np.inf if width == np.inf else low + width * std
        if rng.random() < 0.5:
            mean, low, high = -mean, -high, -low
        rounded = torch.tensor([mean, std, low, high], dtype=dtype).tolist()
        if rounded[2] < rounded[3]:
            return tuple(rounded)


def cdf_error(truth, x, below, dtype):
    """By how much probability `below` misses the CDF over x and its two neighbours in `dtype`."""
    value = torch.tensor(x, dtype=dtype)
    down, up = (torch.nextafter(value, value.new_tensor(end)).item() for end in (-np.inf, np.inf))
    return float(max(truth.cdf(down) - below, below - truth.cdf(up), 0))
