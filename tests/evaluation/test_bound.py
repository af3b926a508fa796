import random
from fractions import Fraction
from math import comb

import pytest

from partcache._evaluation.bound import Scored, binomial_tail, certify, labels_needed


def pairs(confidence, right, wrong=0):
    return [Scored(confidence, True)] * right + [Scored(confidence, False)] * wrong


@pytest.mark.parametrize(("wrong", "hits"), [(0, 0), (0, 299), (3, 40), (40, 40), (12, 2000)])
def test_the_tail_is_the_exact_binomial(wrong, hits):
    rate = Fraction(1, 100)
    exact = sum(comb(hits, k) * rate**k * (1 - rate) ** (hits - k) for k in range(wrong + 1))
    assert binomial_tail(wrong, hits, 0.01) == pytest.approx(float(exact), rel=1e-9)


def test_it_takes_the_most_hits_that_stay_under_the_limit():
    labels = pairs(0.99, 300) + pairs(0.82, 100, 1) + pairs(0.6, 50, 50)
    assert certify(labels, 0.05) == (0.8, 401, 1)


def test_an_early_mistake_does_not_end_the_search():
    labels = pairs(1.0, 120, 3) + pairs(0.91, 2000) + pairs(0.1, 0, 5)
    assert certify(labels, 0.01) == (0.9, 2123, 3)


def test_it_never_goes_below_what_the_labels_cover():
    assert certify(pairs(0.97, 200) + pairs(0.76, 200), 0.05).strictness == 0.76


@pytest.mark.parametrize(("limit", "clean_hits"), [(0.01, 528), (0.05, 104)])
def test_the_labels_asked_for_are_enough_and_no_more(limit, clean_hits):
    assert labels_needed(pairs(0.96, 20), limit) == clean_hits - 20
    assert certify(pairs(0.96, clean_hits), limit)
    assert certify(pairs(0.96, clean_hits - 1), limit) is None


def test_pairs_that_are_never_served_raise_the_need():
    assert labels_needed(pairs(0.96, 20) + pairs(None, 0, 20), 0.05) == 2 * 104 - 40


def test_more_labels_do_not_help_a_rate_over_the_limit():
    assert labels_needed(pairs(0.96, 900, 100), 0.05) is None


def test_a_rate_just_over_the_limit_rarely_passes_though_many_levels_are_tried():
    def passes(seed, true_rate):
        draw = random.Random(seed).random
        labels = [Scored(1 - draw() ** 3 / 2, draw() > true_rate) for _ in range(600)]
        return certify(labels, 0.1) is not None

    assert sum(passes(seed, 0.101) for seed in range(400)) <= 0.05 * 400
    assert sum(passes(seed, 0.04) for seed in range(100)) >= 90
