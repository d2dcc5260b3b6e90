"""Whether two models differ by more than chance."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

# Outcomes rarer than this are dropped, which keeps the arrays as short as the square root of the count.
_NEGLIGIBLE = 1e-40


def sign_test(differences: Iterable[int]) -> float:
    """The exact two-sided p of a paired permutation test. If each difference is 1, 0 or -1, it is McNemar's test."""
    differences = [each for each in differences if each]
    # The distribution of the sum, if each sign were a coin's. It is symmetric, and its values are 2 apart.
    chances = np.ones(1)
    for size, count in Counter(map(abs, differences)).items():
        logs = np.array([math.lgamma(each + 1) for each in range(count + 1)])
        binomial = _trimmed(np.exp(logs[-1] - logs - logs[::-1] - count * math.log(2)))
        spread = np.zeros(len(chances) + size * (len(binomial) - 1))
        for place, chance in enumerate(binomial.tolist()):
            spread[size * place :][: len(chances)] += chance * chances
        chances = _trimmed(spread)
    sums = 2 * np.arange(len(chances)) - (len(chances) - 1)
    return min(float(chances[np.abs(sums) >= abs(sum(differences))].sum() / chances.sum()), 1.0)


def _trimmed(chances: NDArray[np.float64]) -> NDArray[np.float64]:
    cut = int(np.argmax(chances > _NEGLIGIBLE))
    return chances[cut : len(chances) - cut]
