"""Lattices with a basis, sums, waves and dynamics, each against a plain calculation."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import ising_nb as isg

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
builders = st.sampled_from([isg.square, isg.triangular, isg.honeycomb, isg.kagome])
sides = st.tuples(st.integers(1, 5), st.integers(1, 5))
SMALL = {
    "honeycomb": isg.honeycomb(3),
    "open honeycomb": isg.honeycomb(3, J=-1, periodic=False),
    "kagome": isg.kagome((2, 3), J=-1, h=0.3),
    "stripes": isg.square(4, J2=-0.8),
    "sum": isg.kagome(2) + isg.sk(12, seed=0),
}
each_small = pytest.mark.parametrize("ham", SMALL.values(), ids=SMALL)


@quick
@given(sides, st.booleans(), st.floats(-2, 2))
def test_second_neighbours(shape, periodic, J2):
    s, total = np.random.default_rng(0).choice([-1, 1], shape), 0
    for site, step in itertools.product(np.ndindex(shape), [(1, 1), (1, -1)] * (min(shape) > 1)):
        other = np.add(site, step)
        total += s[site] * s[tuple(other % shape)] * (periodic or (other % shape == other).all())
    difference = isg.square(shape, J2=J2, periodic=periodic).energy(s) - isg.square(shape, periodic=periodic).energy(s)
    assert np.isclose(difference, -J2 * total)


@each_small
def test_monte_carlo_agrees_with_enumeration(ham):
    table = isg.compare(mc=isg.monte_carlo(ham, [1.5, 4], 10_000, seed=0))
    assert table.to_frame().sigmas.abs().max() < 4
    assert abs(table["mc"].correlation.sigmas_from(table["exact"].correlation)).max() < 4
    assert (table["mc"].correlation_length is None) == (ham is SMALL["open honeycomb"])


@pytest.mark.parametrize("ham", [isg.honeycomb(4), isg.kagome(4), isg.square(6, J2=0.5), isg.square(6, J=0, J2=1)])
def test_no_closed_form_is_assumed(ham):
    with pytest.raises(ValueError, match="no closed form"):
        isg.exact(ham, 2, method="closed_form")
    with pytest.raises(ValueError, match="another system"):
        isg.compare(exact=isg.exact_lattice("square", np.inf, 2), mc=isg.monte_carlo(ham, 2, 100, seed=0))


@each_small
def test_saved_results_keep_their_lattice(ham, tmp_path):
    samples = isg.exact_samples(ham, [2, 3], 200, seed=0)
    found, run = isg.structure_factor(samples), isg.evolve(ham, samples.at(2), 1, 3, seed=0)
    isg.save([samples, found, run], tmp_path / "all.h5")
    loaded = isg.load(tmp_path / "all.h5")
    assert isg.measure(loaded[0]).known() == isg.measure(samples).known()
    assert loaded[1].order == found.order and np.array_equal(loaded[1].q, found.q)
    assert np.array_equal(loaded[2].energy, run.energy)


@quick
@given(builders, sides)
def test_structure_factor_is_the_sum_over_sites(build, shape):
    ham = build(shape)
    spins = np.random.default_rng(0).choice([-1, 1], (40, ham.n))
    found = isg.structure_factor(isg.Samples(spins, ham, chain=np.arange(40)))
    amplitudes = np.exp(-1j * found.q @ ham.lattice.positions.T) @ spins.T
    assert np.allclose(found.S.value, (abs(amplitudes) ** 2).mean(-1) / ham.n)


@pytest.mark.parametrize(
    ("ham", "pattern", "order"),
    [
        (isg.square(6), lambda x, y: x + y, 1),
        (isg.square((4, 6)), lambda x, y: y, 1),
        (isg.cubic(4), lambda x, y, z: y + z, 1),
        (isg.chain(12), lambda x: x // 2, 1),
        (isg.honeycomb(4), lambda x, y: x % 1 > 0, 1),
        (isg.honeycomb(4), lambda x, y: x // 1, 1),
        (isg.kagome(4), lambda x, y: 0 * x, 1),
        (isg.triangular(6), lambda x, y: (x + y) % 3 == 0, np.sqrt(8 / 9)),
    ],
)
def test_order_of_a_perfect_pattern(ham, pattern, order):
    spins = 1 - 2 * (pattern(*ham.lattice.coordinates.T) % 2)
    assert np.isclose(isg.structure_factor(isg.Samples(spins, ham)).order.value, order)


@pytest.mark.parametrize("ferromagnet", [isg.square(4), isg.honeycomb(3)])
def test_an_antiferromagnet_is_a_ferromagnet_in_disguise(ferromagnet):
    T, ham = [1, 3, 20], isg.Hamiltonian(-ferromagnet.J, shape=ferromagnet.lattice)
    truth = isg.exact(ferromagnet, T)
    assert np.allclose(isg.exact(ham, T).correlation_length.value, truth.correlation_length.value)
    order = isg.structure_factor(isg.exact_samples(ham, T, 5000, seed=0)).order
    assert abs(order.sigmas_from(truth.magnetization)).max() < 4


def test_structure_factor_reweights():
    ham, coins = isg.square(4, J=-1), np.random.default_rng(0).choice([-1, 1], (50_000, 16))
    found = isg.structure_factor(isg.Samples(coins, ham, T=6, log_prob=np.full(len(coins), -16 * np.log(2))))
    assert abs(found.order.sigmas_from(isg.exact(isg.square(4), 6).magnetization)) < 4


@pytest.mark.parametrize("T", [2.5, 6])
def test_error_of_the_correlation_length(T):
    ham = isg.square(4)
    samples, truth = isg.exact_samples(ham, T, 200 * 500, seed=0), isg.exact(ham, T).correlation_length
    parts = (samples.selected(rows) for rows in np.arange(len(samples)).reshape(200, -1))
    covered = np.mean([abs(isg.measure(part).correlation_length.sigmas_from(truth)) < 1 for part in parts])
    assert abs(covered - 0.683) < 4 * np.sqrt(0.683 * 0.317 / 200)


@each_small
def test_evolve_ends_in_equilibrium(ham):
    energies = isg.evolve(ham, np.ones((3000, ham.n)), 3, 100, every=100, seed=0).energy[-1]
    assert abs(energies.mean() - isg.exact(ham, 3).energy.value) < 4 * energies.std() / np.sqrt(3000)


@quick
@given(st.integers(0, 30), st.integers(1, 40), st.integers(1, 3))
def test_a_seed_fixes_the_run_however_it_is_stored(sweeps, every, threads):
    ham, spins = isg.square(32, h=0.1), np.ones((3, 1024), np.int8)
    whole, before = isg.evolve(ham, spins, 3, sweeps, seed=0), torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        part = isg.evolve(ham, spins, 3, sweeps, every=every, seed=0)
    finally:
        torch.set_num_threads(before)
    assert whole.spins.shape == (sweeps + 1, 3, 1024) and (whole.spins[0] == 1).all() and (spins == 1).all()
    assert part.time[-1] == sweeps and np.array_equal(part.spins, whole.spins[part.time])


def test_a_metastable_state_stays():
    run = isg.evolve(isg.square(16), np.ones((16, 16)), 0.8, 200, h=-0.2, seed=0)
    assert run.spins.shape == (201, 256) and run.magnetization.min() > 0.9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ham", [isg.chain(8), isg.cubic(3), isg.kagome(2), isg.square((1, 5))], ids=str)
def test_everything_plots(ham):
    samples = isg.monte_carlo(ham, [0.05, 3], 300, seed=0)
    runs = [isg.evolve(ham, np.ones(ham.n), 1, 20, seed=0), isg.evolve(ham, samples.at(3), 2, h=[1, 0, -1], seed=0)]
    for each in [samples, isg.structure_factor(samples), isg.measure(samples), *runs]:
        plt.close(figure := each.plot())
        assert figure.axes


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: isg.square(4, J2=np.nan), "J2 is nan"),
        (lambda: isg.kagome((2, 2, 2)), "2 sides"),
        (lambda: isg.square(4) + isg.square(5), "same number of spins"),
        (lambda: isg.Hamiltonian(np.zeros((3, 3)), shape=isg.kagome(2).lattice), "12 sites"),
        (lambda: isg.structure_factor(np.ones((5, 4))), "no lattice"),
        (lambda: isg.evolve(isg.chain(4), np.ones(4), [1, 2], 3), "each of 3 sweeps"),
        (lambda: isg.evolve(isg.chain(4), np.ones(4), 1, 3, h=np.ones(4)), "belongs in the Hamiltonian"),
        (lambda: isg.evolve(isg.chain(4), np.ones(4), 1), "sweeps is None"),
        (lambda: isg.evolve(isg.chain(4), np.ones(5), 1, 3), r"\(configurations, 4\)"),
        (lambda: isg.evolve(isg.chain(100), np.ones(100), 1, 10**9), "larger every="),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.filterwarnings("error")
def test_a_frozen_system_has_an_infinite_correlation_length():
    table = isg.compare(mc=isg.monte_carlo(isg.square(4), 0.1, 300, seed=0))
    assert table["mc"].correlation_length.value == table["exact"].correlation_length.value == np.inf
    assert "correlation_length" in repr(table)
