"""Arithmetic on estimates gives the errors that the data would."""

import operator
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ising_nb as isg
from ising_nb.core.fingerprints import fingerprint

OPERATORS = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(OPERATORS), st.integers(0, 2), st.booleans()), min_size=1, max_size=3))
def test_any_expression_agrees_with_finite_differences(steps):
    def expression(x):
        result = x[0]
        for apply, k, reflected in steps:
            other = [x[0], x[1][::-1], np.array([[1.3], [0.7]])][k]
            result = abs(apply(other, result) if reflected else apply(result, other)) + 0.5
        return result

    values, errors = np.array([[1.1, 1.7], [0.6, 1.4]]), np.array([[0.01, 0.02], [0.03, 0]])
    pulls = [(expression(values + 1e-6 * errors * x.reshape(2, 2)) - expression(values)) / 1e-6 for x in np.eye(4)]
    found = expression(isg.Estimate(values, errors))
    assert np.allclose(found.value, expression(values))
    assert np.allclose(found.error, np.linalg.norm(pulls, axis=0), rtol=1e-4, atol=1e-7)


def glass_samples(kind):
    ham = isg.edwards_anderson((3, 4), seed=1, h=0.2)
    if kind == "weighted":
        coins = np.random.default_rng(0).choice([-1, 1], (20_000, 12))
        return isg.Samples(coins, ham, 4, log_prob=np.zeros(20_000))
    return isg.monte_carlo(ham, 2, 8000, "metropolis", chains={"many": 64, "few": 8}[kind], thin=1, seed=0)


@pytest.mark.parametrize("kind", ["many", "few", "weighted"])
def test_separate_calls_agree_with_one_jackknife(kind, tmp_path):
    samples = glass_samples(kind)
    ham, path = samples.ham, tmp_path / "kept.h5"
    together = isg.average(samples, lambda s: (ham.energy(s) / ham.n, abs(s.mean(1))), lambda e, m: e / m)
    isg.save([samples, isg.measure(samples)], path)
    copy, thermo = isg.load(path)
    for e in (isg.measure(samples).energy, thermo.energy, pickle.loads(pickle.dumps(thermo)).energy):
        ratio = e / isg.average(copy, lambda s: abs(s.mean(1)))
        assert np.allclose([ratio.value, ratio.error], [together.value, together.error], rtol=0.02)
        assert (e - isg.average(samples, ham.energy) / ham.n).error < 1e-4 * e.error


def test_other_samples_are_independent():
    e = isg.measure(isg.monte_carlo(isg.square(4), [2, 2, 3], 2000, seed=0)).energy
    assert np.allclose((e[1:] - e[0]).error, np.hypot(e.error[1:], e.error[0]))


def test_rungs_of_one_tempering_run_are_not():
    samples = isg.monte_carlo(isg.sk(16, seed=0), [0.5, 0.51], 4096, "tempering", chains=256, thin=1, seed=0)
    e = isg.measure(samples).energy
    by_chain = np.diff([np.bincount(x.chain, x.ham.energy(x.spins)) / 256 for x in samples.by_temperature()], axis=0)
    assert np.isclose((e[1] - e[0]).error, by_chain.std(ddof=1) / 16)


def test_equal_estimates_are_independent_but_have_one_fingerprint():
    a, b = isg.Estimate(1, 0.1), isg.Estimate(1, 0.1)
    assert a == b and fingerprint(a) == fingerprint(b) and np.isclose((a - b).error, 0.1 * np.sqrt(2))


def test_many_can_be_stacked_and_summed():
    many = [isg.Estimate(k, 2) for k in range(400)]
    assert np.isclose(sum(many).error, 40) and (sum(2 * isg.Estimate.stack(many)) - 2 * sum(many)).error == 0


@pytest.mark.parametrize("other", ["1", None, 1j])
def test_other_operands_are_refused(other):
    with pytest.raises(TypeError):
        isg.Estimate(1, 0.1) + other
