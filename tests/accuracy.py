"""Measures the quantiles' errors. The tests bound them; `python accuracy.py` prints them."""

import numpy as np
import reference
import torch
from reference import mp
from scipy import special


def probe_words(rng, bits, count):
    """Both ends, the middle, and words spread evenly and by magnitude."""
    small = [int(2 ** rng.uniform(0, bits - 1)) for _ in range(count // 4 - 1)]
    evenly = [int(rng.integers(2**bits, dtype=np.uint64)) for _ in range(count // 2 - 2)]
    top, middle = 2**bits - 1, 2 ** (bits - 1)
    return [0, top, middle, middle - 1, *small, *(top - word for word in small), *evenly]


def bounded_error(kind, dtype, sets):
    """The worst error in probability beyond one ULP: absolute, and relative to the nearer tail."""
    rng, bits = np.random.default_rng(0), reference.word_bits(dtype)
    absolute = relative = 0.0
    for _ in range(sets):
        parameters = reference.generate_parameters(kind, rng, dtype)
        truth, words = reference.TruncatedNormal(*parameters), probe_words(rng, bits, 16)
        x = reference.sample_from_words("parameterized_truncated_normal", words, dtype, *parameters)
        assert x.isfinite().all()
        assert parameters[2] <= x.min().item() <= x.max().item() <= parameters[3]
        for word, value in zip(words, x.tolist()):
            below = (mp.mpf(word >> 1) + 0.5) / 2 ** (bits - 1)
            error = reference.cdf_error(truth, value, below, dtype)
            absolute = max(absolute, error)
            if np.isinf(parameters[2] if below < 0.5 else parameters[3]):
                relative = max(relative, float(error / min(below, 1 - below)))
    return absolute, relative


def two_sigma_truth(signed_word, bits):
    return mp.sqrt(2) * mp.erfinv(
        (mp.mpf(signed_word) + 0.5) / 2 ** (bits - 1) * mp.erf(mp.sqrt(2))
    )


def two_sigma_in_float64(signed_words):
    return np.sqrt(2) * special.erfinv((signed_words + 0.5) / 2**31 * special.erf(np.sqrt(2)))


def two_sigma_float32_ulps():
    """The worst over all 2^32 words.

    The kernel sees a word as the float32 nearest to it, and the truth is monotonic, so it is
    enough to run each such float and compare at both ends of the words that round to it.
    """
    worst = 0.0
    chunks = [(start, 1) for start in range(0, 2**24, 2**20)]
    for power in range(24, 31):
        spacing = 2 ** (power - 23)
        chunks += [(start, spacing) for start in range(2**power, 2 ** (power + 1), spacing << 20)]
    chunks.append((2**31 - (128 << 20) + 128, 128))  # up to 2^31 itself
    for start, spacing in chunks:
        for sign in (1, -1):
            floats = sign * (start + spacing * np.arange(2**20))
            words = floats.clip(-(2**31), 2**31 - 1).astype(np.int32).view(np.uint32)
            x = reference.sample_from_words("truncated_normal", words, torch.float32, 0, 1).numpy()
            for shift in {spacing // 2, -(spacing // 2)}:
                truth = two_sigma_in_float64((floats + shift).clip(-(2**31), 2**31 - 1))
                ulp = np.spacing(np.abs(truth).astype(np.float32))
                worst = max(worst, (np.abs(x - truth) / ulp).max())
    return worst


def two_sigma_float64_ulps(count):
    words = probe_words(np.random.default_rng(0), 64, count)
    x = reference.sample_from_words("truncated_normal", words, torch.float64, 0, 1).tolist()
    truths = [two_sigma_truth(word - (word >> 63 << 64), 64) for word in words]
    return max(float(abs(v - t)) / np.spacing(abs(float(t))) for v, t in zip(x, truths))


if __name__ == "__main__":
    print(f"±2 std, float32, every word: {two_sigma_float32_ulps():.2f} ULP")
    print(f"±2 std, float64, 40,000 words: {two_sigma_float64_ulps(40_000):.2f} ULP")
    for kind in reference.KINDS:
        errors = [e for d in (torch.float32, torch.float64) for e in bounded_error(kind, d, 400)]
        print(f"| {kind} | " + " | ".join(f"{error:.1e}" for error in errors) + " |")
