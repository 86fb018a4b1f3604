"""p-values for a [trials, n] array of permutations, under the hypothesis that all are as likely."""

import math

import numpy as np
from scipy import sparse, stats


def _uniformity(cells, count):
    return stats.chisquare(np.bincount(cells.ravel(), minlength=count)).pvalue


def whole(orders):
    n = orders.shape[1]
    rank = sum(
        (orders[:, i + 1 :] < orders[:, i : i + 1]).sum(1) * math.factorial(n - 1 - i)
        for i in range(n)
    )
    return _uniformity(rank, math.factorial(n))


def parity(orders):
    trials, n = orders.shape
    targets = (orders + n * np.arange(trials)[:, None]).ravel()
    graph = sparse.csr_array((np.ones(len(targets), bool), targets, np.arange(len(targets) + 1)))
    count, labels = sparse.csgraph.connected_components(graph, connection="weak")
    owner = np.empty(count, int)
    owner[labels] = np.arange(len(targets)) // n
    odd = (n - np.bincount(owner, minlength=trials)) % 2
    return stats.binomtest(int(odd.sum()), trials).pvalue


def position(orders):
    """Which items the first, a middle and the last place get."""
    n = orders.shape[1]
    return min(1.0, 3 * min(_uniformity(orders[:, i], n) for i in (0, n // 2, n - 1)))


def pairs(orders):
    """The difference between the items at two places, for places that a cipher may link."""
    n = orders.shape[1]
    gaps = {1, 2 ** ((n - 1).bit_length() // 2), n // 2}
    p_values = []
    for gap in gaps:
        firsts = np.flatnonzero(np.arange(n - gap) // gap % 2 == 0)[: max(1, n // 64)]
        p_values.append(_uniformity((orders[:, firsts + gap] - orders[:, firsts]) % n - 1, n - 1))
    return min(1.0, len(gaps) * min(p_values))
