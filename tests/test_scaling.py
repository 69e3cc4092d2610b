"""Reweighting and finite-size scaling, against exact answers and on awkward input."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ising_nb as isg


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(3, 9), st.sampled_from([0, 0.4]), st.sampled_from([1e-3, 1, 50]), st.integers(0, 1000))
def test_reweighting_agrees_with_enumeration(n, h, unit, seed):
    glass = isg.sk(n, seed=seed, h=h)
    ham = isg.Hamiltonian(unit * glass.J, unit * glass.h, offset=1000 * unit)
    samples = isg.exact_samples(ham, beta=np.array([1, 0, 0.4]) / unit, n=4000, seed=seed)
    found = isg.reweight(samples, beta=np.array([0.9, 0.1, 0.6]) / unit)
    for name, expected in isg.exact(ham, found.T).known().items():
        assert (abs(getattr(found, name).sigmas_from(expected)) < 4.5).all(), name


def test_reweighted_errors_cover_at_their_nominal_rate():
    ham, beta, repeats = isg.square(4), [0.1, 0.32, 0.55], 80
    truth, runs = isg.exact(ham, beta=beta), isg.exact_samples(ham, beta=[0, 0.2, 0.45], n=500 * repeats, seed=0)
    names, sigmas = ("free_energy", "energy", "specific_heat"), []
    for rows in np.split(np.arange(500 * repeats), repeats):
        found = isg.reweight([part.selected(rows) for part in runs.by_temperature()], beta=beta)
        sigmas.append([getattr(found, name).sigmas_from(getattr(truth, name)) for name in names])
    assert (abs(np.sqrt(np.mean(np.square(sigmas), 0)) - 1) < 4 / np.sqrt(2 * repeats)).all()


def test_runs_that_do_not_overlap_serve_only_their_own_neighbourhoods():
    ham = isg.square(16)
    samples = isg.monte_carlo(ham, [1.5, 5], 2000, seed=0)
    found = isg.reweight(samples, [5.2, 1.55])
    assert (abs(found.energy.sigmas_from(isg.exact(ham, found.T).energy)) < 4).all() and found.entropy is None
    with pytest.raises(ValueError, match="overlap too little"):
        isg.reweight(samples, 2.3)


def test_a_frozen_run_neither_reaches_far_nor_claims_to_be_exact():
    frozen = isg.Samples(np.ones((1000, 36)), isg.square(6), 0.4)
    found, truth = isg.reweight(frozen, 0.45), isg.exact(frozen.ham, 0.45)
    assert found.specific_heat.error > 0 and abs(found.specific_heat.sigmas_from(truth.specific_heat)) < 4
    with pytest.raises(ValueError, match="overlap too little"):
        isg.reweight(frozen, 2)


def test_weighted_samples_and_a_single_chain():
    ham, coins = isg.sk(6, seed=0), np.random.default_rng(0).choice([-1, 1], (20_000, 6))
    weighted, chain = (
        isg.Samples(coins, ham, 3, log_prob=np.zeros(20_000)),
        isg.monte_carlo(ham, 1.5, 3000, chains=1, seed=0),
    )
    assert abs(isg.reweight([weighted, chain], 2).energy.sigmas_from(isg.exact(ham, 2).energy)) < 4


@cache
def series(lattice=isg.square, periodic=True, T=(2.1, 2.27, 2.45), sides=(6, 10, 16)):
    return [isg.monte_carlo(lattice(L, periodic=periodic), T, 5000, seed=L) for L in sides]


@pytest.mark.parametrize(
    "arguments, T_c",
    [
        ((isg.square, False, (2.0, 2.15, 2.3, 2.45), (6, 12, 24)), isg.SQUARE_TC),
        ((isg.honeycomb, True, (1.42, 1.52, 1.62), (4, 8, 12)), 2 / np.log(2 + np.sqrt(3))),
        ((isg.triangular, True, (3.4, 3.7, 4.0)), isg.TRIANGULAR_TC),
    ],
)
def test_scaling_finds_the_plane_ising_class(arguments, T_c):
    found = isg.finite_size_scaling(series(*arguments)[::-1])
    results = isg.Estimate.stack([found.T_c, found.nu, found.gamma_over_nu, found.beta_over_nu])
    assert (abs(results.sigmas_from([T_c, 1, 7 / 4, 1 / 8])) < 4).all() and found.T_c.error < 0.03 * T_c


def test_scaling_is_saved_and_takes_a_size_in_several_parts(tmp_path):
    found = isg.finite_size_scaling(series())
    isg.save(found, tmp_path / "scaling.h5")
    copy = isg.load(tmp_path / "scaling.h5")
    assert copy.to_frame().equals(found.to_frame()) and copy.plot().axes
    parts = [part for each in series() for part in each.by_temperature()]
    assert isg.finite_size_scaling(parts, sizes=np.repeat([6, 10, 16], 3)).nu == found.nu


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda runs: isg.reweight(runs[0].spins[0], 2), "without a Hamiltonian"),
        (lambda runs: isg.reweight(runs, 2.2), "two systems"),
        (lambda runs: isg.reweight([runs[0], runs[0]], 2.2), "twice"),
        (lambda runs: isg.finite_size_scaling(runs[:2]), "at least three"),
        (lambda runs: isg.finite_size_scaling(runs[0]), "a list of Samples"),
        (lambda runs: isg.finite_size_scaling(runs, sizes=[3, 2, 1]), "grows"),
        (lambda runs: isg.finite_size_scaling(runs, order=lambda s: s.mean()), "Sum over axis 1"),
        (lambda runs: isg.finite_size_scaling([each.at(2.45) for each in runs]), "lower temperatures"),
        (
            lambda runs: isg.finite_size_scaling([*runs, isg.monte_carlo(isg.square((4, 8)), 2, 50, seed=0)]),
            "proportions",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(series())


def test_weighted_samples_keep_their_chains():
    ham = isg.sk(6, seed=0)
    coins, chain = np.random.default_rng(0).choice([-1, 1], (500, 6)).repeat(16, 0), np.arange(500).repeat(16)
    copies = isg.Samples(coins, ham, 4, chain=chain, log_prob=np.zeros(len(chain)))
    assert np.isclose(isg.reweight(copies, 4).energy.error, isg.measure(copies).energy.error, rtol=0.1)
