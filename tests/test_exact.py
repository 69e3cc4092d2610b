"""Exact methods against published values, each other and brute force."""

import math
import warnings
from pathlib import Path

import networkx
import numpy as np
import pytest
import torch
from helpers import assert_follows, brute_force, wu_sk20
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import Delaunay

import ising_nb as isg
from ising_nb.solvers.branches import Branches, _by_minimum_degree
from ising_nb.thermo import Temperatures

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


@given(st.integers(0, 10**6), st.integers(1, 14), st.floats(0, 1), st.floats(0.01, 10))
def test_branches_against_enumeration(seed, n, density, T):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(size=(n, n)) * (rng.random((n, n)) < density), 1)
    ham = isg.Hamiltonian(upper + upper.T, h=rng.normal(size=n) * rng.integers(2), offset=rng.normal())
    ours = Branches(ham, _by_minimum_degree(ham, math.inf)).thermo(Temperatures.read(T, None))
    for name in THERMAL:
        assert getattr(ours, name).value == pytest.approx(getattr(isg.exact(ham, T), name).value, abs=1e-8)


def test_a_large_tree_in_a_field_agrees_with_bethe():
    tree = isg.Hamiltonian(networkx.random_labeled_tree(2000, seed=0), h=np.random.default_rng(0).normal(0, 0.5, 2000))
    truth = isg.exact(tree, 1.5)
    assert truth.free_energy.value == pytest.approx(isg.mean_field(tree, 1.5, "bethe").free_energy.value, abs=1e-7)
    assert abs(isg.measure(isg.exact_samples(tree, 1.5, 1000, seed=0)).energy.sigmas_from(truth.energy)) < 4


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


GLASS, OTHER_GLASS = (isg.edwards_anderson((4, 4), seed=seed, bonds="bimodal") for seed in (0, 1))


@pytest.mark.parametrize(
    "make",
    [
        lambda ham: isg.exact(ham, [2, 3]),
        lambda ham: isg.exact(ham, [2, 3], method="elimination").by_temperature()[0],
        lambda ham: isg.mean_field(ham, 2),
        lambda ham: isg.measure(isg.exact_samples(ham, [2, 3], 100, seed=0)),
        lambda ham: isg.exact(isg.Hamiltonian.from_function(lambda s: torch.tensor(ham.energy(s)).float(), ham.n), 2),
    ],
)
def test_a_result_is_compared_only_with_its_own_system(make, tmp_path):
    isg.save(make(GLASS), tmp_path / "result.h5")
    result = isg.load(tmp_path / "result.h5")
    assert isg.compare(data=isg.exact_samples(GLASS, 2, 100, seed=0), exact=result)["exact"] is result
    for other in (OTHER_GLASS, isg.Hamiltonian(GLASS.J, offset=1), isg.square(3)):
        for source in (isg.exact_samples(other, 2, 100, seed=0), isg.exact(other, 2)):
            with pytest.raises(ValueError, match="result= is of another system than source="):
                isg.compare(source=source, result=result)


def test_a_lattice_without_a_hamiltonian_is_compared_only_with_its_own_system():
    data = isg.exact_samples(isg.square(4), 2, 100, seed=0)
    for L in (4, math.inf):
        isg.compare(data=data, bare=data.spins, exact=isg.exact_lattice("square", L, 2))
    for lattice, L, J in [("square", 5, 1), ("square", (2, 8), 1), ("triangular", 4, 1), ("square", math.inf, 2)]:
        for source in (data, isg.exact_lattice("square", 4, 2)):
            with pytest.raises(ValueError, match="another system"):
                isg.compare(source=source, exact=isg.exact_lattice(lattice, L, 2, J=J))
    with pytest.raises(ValueError, match="another system"):
        isg.compare(bare=data.spins, exact=isg.exact(isg.square(3), 2))
    with pytest.raises(ValueError, match="exact= is at T = 3"):
        isg.compare(data=data, exact=isg.exact(data.ham, 3))


def test_a_result_from_an_earlier_release_still_compares():
    folder = Path(__file__).with_name("version_1")
    old, samples = isg.load(folder / "results.h5")["comparison"]["mc"], isg.load(folder / "samples.h5")
    assert isg.compare(old=old, new=samples)["new"].energy.value == pytest.approx(old.energy.value)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_broken_series_has_no_autocorrelation_time(bad):
    with pytest.raises(ValueError, match="NaN or infinity"):
        isg.autocorrelation_time([0, 1, bad, 2])


def test_mean_field_finds_the_low_minimum_of_a_glass():
    ratio = isg.mean_field(wu_sk20(), beta=2).free_energy.value / isg.exact(wu_sk20(), beta=2).free_energy.value
    assert 1 - ratio == pytest.approx(0.034, abs=5e-4)


def awkward_system(rng, n):
    """Sparse enough to fall apart, perhaps with a hub, and with couplings of one size or over four decades."""
    bonds = rng.random((n, n)) < rng.uniform(1, 4) / n
    bonds[0] |= rng.random() < 0.3
    decades = rng.choice([0, 2])
    upper = np.triu(bonds * rng.choice([-1, 1], (n, n)) * 10 ** rng.uniform(-decades, decades, (n, n)), 1)
    return isg.Hamiltonian(upper + upper.T, rng.choice([-1, 0, 1], n) * rng.choice([0, 0.3, 1]))


def test_bethe_is_not_reported_from_a_poor_valley():
    ham, betas = wu_sk20(), [2.6, 3.8, 4.2, 4.8]  # when cold, it converges only in a valley that is 14% too high
    with pytest.warns(isg.ReliabilityWarning, match="not valid"):
        bethe = isg.mean_field(ham, beta=betas, method="bethe").free_energy.value
    assert np.isfinite(bethe[0]) and not (bethe > isg.mean_field(ham, beta=betas).free_energy.value).any()


def mean_field_or_nan(ham, T, method):
    with warnings.catch_warnings(action="ignore", category=isg.ReliabilityWarning):
        result = isg.mean_field(ham, [T], method)
    return np.r_[result.free_energy.value / T, result.entropy.value]


@given(st.integers(0, 10**6), st.integers(1, 150), st.sampled_from([0.2, 0.7, 2]))
def test_mean_field_ignores_numbering_gauge_and_units(seed, n, T):
    rng = np.random.default_rng(seed)
    ham, order, signs, unit = awkward_system(rng, n), rng.permutation(n), rng.choice([-1, 1], n), rng.uniform(0.01, 99)
    J = (ham.J.toarray() * signs * signs[:, None])[order][:, order]
    disguised = isg.Hamiltonian(unit * J, unit * (ham.h * signs)[order])
    for method in ("naive", "tap", "bethe"):
        ours, theirs = mean_field_or_nan(ham, T, method), mean_field_or_nan(disguised, unit * T, method)
        assert ours == pytest.approx(theirs, abs=1e-6, nan_ok=True) and not ours[1] < -1e-8


@given(st.integers(0, 10**6), st.integers(1, 14), st.floats(0.02, 2))
def test_naive_mean_field_lies_between_the_free_energy_and_the_ground_state(seed, n, T):
    ham = awkward_system(np.random.default_rng(seed), n)
    f = isg.mean_field(ham, T).free_energy.value
    assert isg.exact(ham, T).free_energy.value - 1e-9 <= f <= brute_force(ham, T)[1].min() / n + 1e-9


@pytest.mark.parametrize("method", ["naive", "bethe"])
def test_mean_field_places_every_domain_wall_of_a_random_field_strip(method):
    ham = isg.square((6, 80), h=np.random.default_rng(0).normal(0, 1.5, 480), periodic=False)
    assert isg.mean_field(ham, 0.3, method).free_energy.value == pytest.approx(
        isg.exact(ham, 0.3).free_energy.value, rel=3e-3
    )


def test_tap_is_refused_where_one_bond_spoils_it():
    def weak_line_with_a_strong_bond(n):
        upper = np.diag(np.r_[2, np.full(n - 2, 0.1)], 1)
        return isg.Hamiltonian(upper + upper.T)

    with pytest.raises(isg.ConvergenceError, match="TAP is not valid"):
        isg.mean_field(weak_line_with_a_strong_bond(20), 1, "tap")  # though the total entropy is positive
    long = weak_line_with_a_strong_bond(2000)
    truth = isg.exact(long, 1).free_energy.value
    assert isg.mean_field(long, 1, "tap").free_energy.value == pytest.approx(truth, rel=1e-3)


@pytest.mark.parametrize("method", ["naive", "tap", "bethe"])
def test_mean_field_without_bonds_or_at_infinite_temperature(method):
    free = isg.Hamiltonian(np.zeros((3, 3)), h=[1, -2, 0])
    assert isg.mean_field_moments(free, 1, method).magnetizations == pytest.approx(np.tanh(free.h))
    hot = isg.mean_field(GLASS, beta=0, method=method)
    assert (hot.energy.value, hot.entropy.value) == pytest.approx((0, math.log(2)))


def planar_system(rng, n):
    """A triangulation, perhaps round a hub, with bonds removed at random and the sites shuffled."""
    points = rng.normal(size=(n, 2))
    if rng.random() < 0.3:
        points = np.r_[[[0, 0]], (points / np.linalg.norm(points, axis=1, keepdims=True))[1:]]
    corners, bonds = Delaunay(points).simplices, np.zeros((n, n), bool)
    bonds[corners[:, :, None], corners[:, None]] = True
    sizes = [1, abs(rng.normal(size=(n, n))), 10 ** rng.uniform(-6, 1, (n, n))][rng.integers(3)]
    signs = np.where(rng.random((n, n)) < rng.choice([0, 0.5, 1]), -1, 1)
    upper = np.triu(bonds * (rng.random((n, n)) < rng.choice([0.2, 0.5, 0.8, 1])) * sizes * signs, 1)
    return isg.Hamiltonian(upper + upper.T, offset=rng.normal())


def assert_planar_agrees(ham, beta):
    ours, theirs = (isg.exact(ham, beta=beta, method=each) for each in ("planar", "elimination"))
    for name in THERMAL:
        assert getattr(ours, name).value == pytest.approx(getattr(theirs, name).value, rel=1e-9, abs=1e-14)


@given(st.integers(0, 10**6), st.integers(4, 50), st.sampled_from([0, 1e-20, 1e-6, 0.3, 1, 5, 30]))
def test_planar_graphs_against_elimination(seed, n, beta):
    assert_planar_agrees(planar_system(np.random.default_rng(seed), n), beta)


@pytest.mark.parametrize("strong", [30, 70, 110])
def test_a_strong_bond_that_many_weak_paths_break(strong):
    J = np.zeros((102, 102))  # tanh of the strong bond is 1 to far more digits than the first runs have
    J[0, 1], J[:2, 2:] = -strong, 1.2
    assert_planar_agrees(isg.Hamiltonian(J + J.T), 1)


def test_planar_method_on_trivial_and_extreme_systems():
    for ham in (isg.chain(1), isg.chain(2), isg.square(3, J=0), isg.square(4, J=1e100, periodic=False)):
        assert_planar_agrees(ham, 1)
    assert_planar_agrees(isg.square(4, J=1e-100, periodic=False), 1e100)


def test_planar_method_refuses_or_hands_over():
    for ham, reason in [(isg.sk(5, seed=0), "not planar"), (isg.chain(5, h=1), "no field")]:
        with pytest.raises(ValueError, match=reason):
            isg.exact(ham, 1, method="planar")
    with pytest.raises(isg.ConvergenceError, match="Raise the temperature"):
        isg.exact(isg.edwards_anderson((26, 26), seed=0, periodic=False), 1e-6)
    narrow = isg.edwards_anderson((18, 18), seed=0, periodic=False)
    assert isg.exact(narrow, 1e-6).energy.value == pytest.approx(isg.exact(narrow, 0.01).energy.value, rel=1e-4)
