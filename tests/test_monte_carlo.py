"""Every sampler against exact answers, including the traps that other codes have met."""

import signal
import threading

import numpy as np
import pytest
import torch
from helpers import assert_agrees, assert_follows, brute_force

import ising_nb as isg

METHODS = ["metropolis", "heatbath", "wolff", "swendsen_wang", "tempering", "auto"]
FRUSTRATED = {"bimodal": isg.triangular(3, J=-1, h=1), "gaussian": isg.sk(7, seed=1, h=np.linspace(-0.5, 0.8, 7))}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", FRUSTRATED)
def test_full_distribution_with_frustration_and_fields(name, method):
    # One sample per chain, so that the rows are independent, as χ² assumes.
    samples = isg.monte_carlo(FRUSTRATED[name], 2.0, 30_000, method, chains=30_000, seed=0)
    assert_follows(samples.spins, brute_force(FRUSTRATED[name], 2.0)[2])


@pytest.mark.parametrize("method", ["metropolis", "heatbath", "tempering"])
def test_full_distribution_through_the_torch_path(method):
    ham = FRUSTRATED["gaussian"]
    hidden = isg.Hamiltonian.from_function(ham.energy_on(torch.device("cpu")), ham.n)
    assert_follows(isg.monte_carlo(hidden, 1.5, 10_000, method, chains=10_000, seed=0).spins, brute_force(ham, 1.5)[2])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("ham", "T", "energy"),
    [
        (isg.square(2), 1, -1.9959821),
        (isg.square(3), 4, -0.7470069),
        (isg.square(5), 2.5, -1.3220768),
        (isg.chain(12), 2, -0.4622786),
        (isg.square(4, J=-1), isg.SQUARE_TC, -1.5656238),
    ],
)
def test_known_energies(ham, T, energy, method):
    assert_agrees(isg.measure(isg.monte_carlo(ham, T, 20_000, method, seed=0)).energy, energy)


@pytest.mark.parametrize("n", [40, 5000])
def test_wolff_with_large_and_small_clusters(n):
    ham, T = isg.square((24, 20)), [2.2, 2.5, 5]
    assert_agrees(isg.measure(isg.monte_carlo(ham, T, n, "wolff", chains=n, seed=0)).energy, isg.exact(ham, T).energy)


def test_metropolis_visits_every_state():
    assert len(np.unique(isg.monte_carlo(isg.square(3), 4, 200_000, "metropolis", seed=0).spins, axis=0)) == 512


@pytest.mark.parametrize("method", METHODS[:4])
def test_each_chain_is_ergodic_and_independent_at_infinite_temperature(method):
    samples = isg.monte_carlo(isg.chain(4), beta=0, n=64 * 2000, method=method, chains=64, seed=0)
    by_chain = samples.spins.reshape(2000, 64, 4)
    assert all(len(np.unique(by_chain[:, chain], axis=0)) == 16 for chain in range(64))
    bonds = by_chain[..., 0] * by_chain[..., 1]
    assert abs(np.corrcoef(bonds.T) - np.eye(64)).max() < 5.5 / np.sqrt(2000)


def test_a_quench_does_not_freeze_into_stripes():
    samples = isg.monte_carlo(isg.square(32), 1, 4000, seed=0)
    assert_agrees(isg.measure(samples).energy, -1.9971602)
    assert_agrees(isg.Estimate((samples.spins.sum(1) > 0).mean(), 0.5 / np.sqrt(4000)), 0.5)


def test_samples_with_no_excitation_still_have_errors():
    heat = isg.measure(isg.monte_carlo(isg.square(6), 0.5, 1000, seed=0)).specific_heat
    assert heat.error > 0
    assert_agrees(heat, 2.885255e-5)


def test_error_bars_cover_at_their_nominal_rate():
    ham, names = isg.square(4), ("energy", "specific_heat", "susceptibility")
    truth, covered = isg.exact(ham, isg.SQUARE_TC).known(), []
    for seed in range(1000):
        result = isg.measure(isg.monte_carlo(ham, isg.SQUARE_TC, 2000, seed=seed)).known()
        covered.append([abs(result[name].sigmas_from(truth[name])) < 1 for name in names])
    assert all(0.62 <= rate <= 0.74 for rate in np.mean(covered, 0)), np.mean(covered, 0)


@pytest.mark.parametrize(
    ("ham", "T"),
    [(isg.edwards_anderson((10, 10), seed=0), 0.3), (isg.sk(24, seed=0), 1 / 3), (isg.triangular(8, J=-1), 0.2)],
)
def test_cold_glasses_by_default(ham, T):
    assert_agrees(isg.measure(isg.monte_carlo(ham, T, 4000, seed=0)).energy, isg.exact(ham, T).energy)


@pytest.mark.parametrize(("ham", "T"), [(isg.square(24), 2.27), (isg.sk(16, seed=0), 0.3)])
def test_a_seed_gives_the_same_samples_at_any_thread_count(ham, T, threads):
    runs = []
    for count in (1, 3):
        threads(count)
        runs.append(isg.monte_carlo(ham, T, 5000, seed=1).spins)
    assert np.array_equal(*runs)


def test_a_long_run_stops_on_an_interrupt():
    isg.monte_carlo(isg.square(8), 3, 10, "metropolis")
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        isg.monte_carlo(isg.square(8), 3, 10, "metropolis", burn_in=10**12, thin=1)


def test_families_of_ground_states_get_their_true_weights():
    """In a ground state of the triangular antiferromagnet, no single flip changes the broken bonds along a row."""

    def tilted(spins):
        grid = spins.reshape(-1, 6, 6)
        return ((grid == np.roll(grid, 1, 2)).sum((1, 2)) != 12) | ((grid == np.roll(grid, 1, 1)).sum((1, 2)) != 12)

    ham = isg.triangular(6, J=-1)
    ours, exact = (draw(ham, beta=5, n=200_000, seed=0) for draw in (isg.monte_carlo, isg.exact_samples))
    assert_agrees(isg.average(ours, tilted), isg.average(exact, tilted))


def test_a_few_stiff_bonds_in_a_long_strip():
    J, h = isg.edwards_anderson((4, 300), seed=0, periodic=False).J.tolil(), np.zeros(1200)
    for pair in ([10, 11], [330, 331]):
        J[pair, pair[::-1]], h[pair] = 30, 2
    ham = isg.Hamiltonian(J, h)
    samples = isg.monte_carlo(ham, T=2, seed=0)
    assert_agrees(isg.measure(samples).energy, -0.768261)
    assert_agrees(isg.average(samples, lambda s: s[:, 10]), 0.964)


def test_extreme_requests_are_met_or_refused_at_once():
    assert isg.monte_carlo(isg.square(4), 2, n=100, chains=10**9, seed=0).diagnostics["chains"] == 100
    with pytest.raises(ValueError, match="Ask for fewer"):
        isg.monte_carlo(isg.square(100), 2, n=10**12)
    with pytest.raises(ValueError, match="common factor"):
        isg.square(4, J=1e200)


def test_one_ladder_serves_a_list_of_temperatures():
    ham, T = isg.edwards_anderson((5, 6), seed=1, h=0.1), [0.6, 0.2, 50, 0.35, 0.2]
    samples = isg.monte_carlo(ham, T, seed=0)
    assert_agrees(isg.measure(samples).energy, isg.exact(ham, T, method="elimination").energy)
    ladders = [run.get("ladder") for run in samples.diagnostics]
    assert ladders[0] == ladders[3] and ladders[2] is None and np.isclose(ladders[0], 1 / 0.35).any()
    assert not np.array_equal(samples.spins[1], samples.spins[4])


@pytest.mark.parametrize(("sites", "n"), [(3900, 200), (3920, 200), (64, 2047), (64, 2048)])
def test_both_sides_of_each_change_in_the_number_of_chains(sites, n):
    ham = isg.chain(sites, h=0.1)
    assert_agrees(isg.measure(isg.monte_carlo(ham, 2, n, seed=0)).energy, isg.exact(ham, 2).energy)


@pytest.mark.parametrize(("T", "method"), [(0.49, "tempering"), (0.51, "metropolis")])
def test_both_sides_of_freezing(T, method):
    ham = isg.square(5, J=-1)
    samples = isg.monte_carlo(ham, T, seed=0)
    assert samples.diagnostics["method"].startswith(method)
    assert_agrees(isg.measure(samples).energy, isg.exact(ham, T).energy)


@pytest.mark.parametrize("T", [isg.SQUARE_TC, 2.4])
def test_few_chains_of_a_large_lattice(T):
    """These go tile by tile, from few roots at the critical point and from many above it."""
    ham = isg.square((90, 100))
    samples = isg.monte_carlo(ham, T, 640, chains=32, seed=0)
    assert samples.diagnostics["method"] == "metropolis+wolff"
    assert abs(isg.measure(samples).energy.sigmas_from(isg.exact(ham, T).energy)) < 4
