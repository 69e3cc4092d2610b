"""Population annealing against exact free energies."""

import numpy as np
import pytest
from helpers import assert_agrees
from hypothesis import given, settings
from hypothesis import strategies as st

import ising_nb as isg

GLASS = isg.edwards_anderson((4, 4), seed=0, h=0.2)


def anneal(ham, T, n=1000, seed=0, **options):
    return isg.monte_carlo(ham, T, n, "population", seed=seed, **options)


def assert_thermodynamics(samples):
    found, truth = isg.measure(samples), isg.exact(samples.ham, samples.T)
    for name in ("free_energy", "energy", "entropy"):
        assert_agrees(getattr(found, name), getattr(truth, name))


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 12), st.sampled_from([0.01, 0.3, 1, 30]))
def test_any_couplings_fields_offset_and_units(seed, n, T):
    rng = np.random.default_rng(seed)
    upper, unit = np.triu(rng.normal(size=(n, n)) * (rng.random((n, n)) < 0.5), 1), 10 ** rng.uniform(-9, 9)
    ham = isg.Hamiltonian(unit * (upper + upper.T), unit * rng.normal(size=n) * rng.integers(2), unit * rng.normal())
    assert_thermodynamics(anneal(ham, unit * T, seed=seed))


def test_error_bars_cover_at_their_nominal_rate():
    truth, runs = isg.exact(GLASS, 1).free_energy, 60
    sigmas = [isg.measure(anneal(GLASS, 1, seed=seed)).free_energy.sigmas_from(truth) for seed in range(runs)]
    assert abs(np.mean(sigmas)) < 4 / runs**0.5 and abs(np.std(sigmas) - 1) < 4 / (2 * runs) ** 0.5


def test_a_list_of_temperatures_survives_a_file(tmp_path):
    samples = anneal(GLASS, [3, 0.5, 1, 1], 777)
    isg.save(samples, tmp_path / "samples.h5")
    loaded = isg.load(tmp_path / "samples.h5")
    assert [len(part) for part in loaded.by_temperature()] == [777] * 4
    assert (isg.measure(loaded).free_energy.value == isg.measure(samples).free_energy.value).all()
    assert_thermodynamics(loaded)


def test_a_seed_repeats_a_run():
    first, second = anneal(GLASS, 1), anneal(GLASS, 1)
    assert (first.spins == second.spins).all() and (first.log_prob == second.log_prob).all()


def test_more_samples_than_members():
    samples = anneal(GLASS, 1, 5001, chains=2000)
    assert len(samples) == 5001
    assert_thermodynamics(samples)


def test_an_energy_function():
    assert_thermodynamics(
        anneal(isg.Hamiltonian.from_function(lambda s: 5 - (s * s.roll(1, 1) * s.roll(2, 1)).sum(1), 7), 1)
    )


def test_an_ordered_state_that_cooling_cannot_find_is_not_ignored():
    needle = isg.Hamiltonian.from_function(lambda s: -40.0 * (s.sum(1) == 30), 30)
    with pytest.raises(isg.ConvergenceError, match="missed an ordered state"):
        anneal(needle, 1, 100, budget=2)


def test_refusals():
    with pytest.raises(isg.ConvergenceError, match=r"collapsed.*Raise chains="):
        anneal(GLASS, 0.5, chains=64)
    with pytest.raises(isg.ConvergenceError, match="budget=1 "):
        anneal(isg.square(64), 2, budget=1)
    with pytest.raises(ValueError, match="no burn_in or thin"):
        anneal(GLASS, 1, thin=3)
    with pytest.raises(ValueError, match="too large"):
        anneal(isg.chain(200_000), 1)


def test_the_temperatures_of_one_run_are_correlated():
    def scaled_gaps(seed):
        samples = isg.monte_carlo(ham, 1 / betas, 512, "population", seed=seed)
        ln_z, energy = -betas * isg.measure(samples).free_energy, isg.reweight(samples, beta=betas.mean()).energy
        assert (ln_z[0] - ln_z[1]).error < ln_z[0].error / 2
        return (ln_z[0] - ln_z[1]).sigmas_from(true_gap), energy.sigmas_from(true_energy)

    ham, betas = isg.square(6), np.array([0.45, 0.44])
    true_gap = np.subtract(*(-betas * isg.exact(ham, beta=betas).free_energy.value))
    true_energy = isg.exact(ham, beta=betas.mean()).energy
    spreads = np.sqrt(np.mean(np.square([scaled_gaps(seed) for seed in range(50)]), 0))
    # So small an error of f is mostly the allowance for unseen states, which makes it cautious.
    assert spreads[0] < 1 + 4 / np.sqrt(2 * 50) and abs(spreads[1] - 1) < 4 / np.sqrt(2 * 50)
