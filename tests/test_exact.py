"""Exact methods against published values, each other and brute force."""

import math

import numpy as np
import pytest
from helpers import assert_follows, brute_force, wu_sk20
from hypothesis import given
from hypothesis import strategies as st

import ising_nb as isg

THERMAL = ("free_energy", "energy", "entropy", "specific_heat")


@pytest.mark.parametrize(
    ("ham", "T", "name", "value"),
    [
        (isg.square(4), isg.SQUARE_TC, "free_energy", -2.2013814),
        (isg.square(4), isg.SQUARE_TC, "energy", -1.5656238),
        (isg.square(4), isg.SQUARE_TC, "specific_heat", 0.7832668),
        (isg.square(4), isg.SQUARE_TC, "magnetization", 0.8438604),
        (isg.square(4), isg.SQUARE_TC, "susceptibility", 0.3473208),
        (isg.square(4), isg.SQUARE_TC, "binder", 0.6171993),
        (isg.square(2), 1, "energy", -1.9959821),
        (isg.square(5), 2.5, "energy", -1.3220768),
        (isg.square(6), 0.5, "specific_heat", 2.885255e-5),
        (isg.square(16), 1 / 0.44, "free_energy", -2.11636406),
        (isg.square(32), 1, "energy", -1.9971602),
        (isg.square(64), 0.1, "free_energy", -2.000016923),
        (isg.chain(6), 1, "free_energy", -6.9398296 / 6),
        (isg.chain(6), 1, "entropy", 1.8300405 / 6),
        (wu_sk20(), 1, "free_energy", -0.9673208),
        (wu_sk20(), 0.2, "free_energy", -0.7623922),
    ],
)
def test_known_values(ham, T, name, value):
    assert getattr(isg.exact(ham, T), name).value == pytest.approx(value, rel=2e-7)


def test_bonds_count_once():
    one_down = np.r_[-1, np.ones(15)]
    assert (isg.square(4).energy(np.ones(16)), isg.square(4).energy(one_down)) == (-32, -24)
    assert isg.square(2).energy(np.ones(4)) == -8


def test_triangular_antiferromagnet_entropy():
    entropies = [isg.exact(isg.triangular(L, J=-1), beta=5).entropy.value for L in (4, 6, 8, 10)]
    assert entropies == pytest.approx([0.233605, 0.346732, 0.322261, 0.314354], abs=1e-6)
    assert isg.exact_lattice("triangular", math.inf, 0.02, J=-1).entropy.value == pytest.approx(0.3230659, abs=1e-6)


def test_onsager_energy_at_the_critical_point():
    assert isg.exact_lattice("square", math.inf, isg.SQUARE_TC).energy.value == pytest.approx(-math.sqrt(2), abs=1e-7)


@given(st.integers(0, 10**6), st.integers(1, 9), st.floats(0.1, 10), st.sampled_from(["enumeration", "elimination"]))
def test_any_graph_against_brute_force(seed, n, T, method):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(size=(n, n)) * (rng.random((n, n)) < 0.5), 1)
    ham = isg.Hamiltonian(upper + upper.T, h=rng.normal(size=n) * rng.integers(2), offset=rng.normal())
    _, energies, p = brute_force(ham, T)
    result = isg.exact(ham, T, method=method)
    assert result.energy.value == pytest.approx(p @ energies / n, abs=1e-9)
    assert result.entropy.value == pytest.approx(-p[p > 0] @ np.log(p[p > 0]) / n, abs=1e-9)
    assert result.specific_heat.value == pytest.approx(p @ (energies - p @ energies) ** 2 / n / T**2, abs=1e-8)
    assert np.allclose(isg.exact_probabilities(ham, T), p)


@given(
    st.sampled_from([isg.square, isg.triangular]),
    st.tuples(st.integers(2, 5), st.integers(2, 7)),
    st.sampled_from([1, -1, 0.3]),
    st.floats(0.2, 20),
)
def test_closed_forms_against_elimination(lattice, shape, J, T):
    closed, eliminated = (isg.exact(lattice(shape, J=J), T, method=each) for each in ("closed_form", "elimination"))
    for name in THERMAL:
        assert getattr(closed, name).value == pytest.approx(getattr(eliminated, name).value, rel=1e-7, abs=1e-10)


@pytest.mark.parametrize("ham", [isg.sk(6, seed=0, h=0.3), isg.edwards_anderson((10,), seed=0, h=0.2, periodic=False)])
def test_exact_samples_follow_the_distribution(ham):
    assert_follows(isg.exact_samples(ham, 1.2, 100_000, seed=0).spins, brute_force(ham, 1.2)[2])


@given(st.integers(0, 10**6), st.floats(0.5, 5))
def test_bethe_is_exact_on_a_tree_and_naive_is_a_bound(seed, T):
    ham = isg.edwards_anderson((9,), seed=seed, h=0.3, periodic=False)
    truth = isg.exact(ham, T).free_energy.value
    assert isg.mean_field(ham, T, method="bethe").free_energy.value == pytest.approx(truth, abs=1e-7)
    assert isg.mean_field(ham, T, method="naive").free_energy.value >= truth
