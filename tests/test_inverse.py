"""Inferred couplings: their errors, their graph and their check."""

import warnings

import awkward
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ising_nb as isg
from ising_nb.analysis.inverse import InferredHamiltonian

RING = isg.chain(24, J=0.8, h=0.2)
SAMPLES = isg.exact_samples(RING, 2, 4000, seed=0)


@pytest.mark.parametrize("method", ["enumeration", "pseudolikelihood"])
def test_one_error_covers_the_truth_two_times_in_three(method):
    ham, upper, covered = isg.sk(9, seed=0, h=0.3), np.triu_indices(9, 1), []
    for seed in range(25):
        found = isg.infer_couplings(isg.exact_samples(ham, 1.3, 3000, seed=seed), method=method)
        couplings = (abs(found.J - ham.J).toarray() < found.errors.J)[upper]
        covered.append(np.r_[couplings, abs(found.h - ham.h) < found.errors.h].mean())
    assert abs(np.mean(covered) - 0.683) < 4 * np.std(covered, ddof=1) / 5


def worst_term(ham, T, rows, seed, method="auto"):
    """How many of its errors the worst term is from the truth."""
    with warnings.catch_warnings(action="ignore", category=isg.ReliabilityWarning):
        found = isg.infer_couplings(isg.exact_samples(ham, T, rows, seed=seed).spins, T=T, method=method)
    couplings = abs(found.J - ham.J).toarray() / (found.errors.J + np.eye(ham.n))
    return max(couplings.max(), (abs(found.h - ham.h) / found.errors.h).max())


def ring_with(n, bonds):
    J = np.triu(isg.chain(n, J=0.4).J.toarray())
    for pair, coupling in bonds.items():
        J[pair] = coupling
    return isg.Hamiltonian(J + J.T)


HIDDEN = {
    "a frozen spin's bonds pass for fields": (isg.chain(7, J=0.8, h=[7, 0, 0, 0, 0, 0, 0]), 4000),
    "nearly frozen spins": (isg.chain(30, J=0.6, h=np.resize([3.5, 0, 0, -3, 0], 30)), 1500),
    "fields that cancel in a cold magnet": (isg.Hamiltonian(0.8 - 0.8 * np.eye(5), h=[1, -1, 0.7, -0.7, 0]), 3000),
    "a cold glass never breaks some bonds": (isg.Hamiltonian(3 * isg.edwards_anderson((3, 4), 1).J), 3000),
    "twins": (ring_with(24, {(0, 1): 4, (8, 9): -30, (9, 10): 3}), 2000),
    "a stiff pair flips a few times": (ring_with(150, {(0, 1): 20}) + isg.chain(150, 0, 2.2 * np.eye(150)[0]), 300),
    "a bond that never breaks, though its spins move": (isg.Hamiltonian(6 * isg.sk(4, 212).J, h=0.5), 800),
    "few rows": (isg.Hamiltonian(2 * isg.sk(12, 0).J, h=0.3), 60),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_what_the_data_hides_gets_a_large_error(name):
    ham, rows = HIDDEN[name]
    for seed, method in enumerate(["auto", "pseudolikelihood", "auto"]):
        assert worst_term(ham, 1, rows, seed, method) < 5


@pytest.mark.parametrize("kind", awkward.SYSTEMS)
def test_errors_hold_on_awkward_systems(kind):
    rng = np.random.default_rng(0)
    for rows in (100, 1000, 10_000):
        assert worst_term(*awkward.system(kind, rng, 10), rows, rng) < 5


def test_rough_errors_of_a_large_dense_system_match_the_sandwich(monkeypatch):
    samples = isg.monte_carlo(isg.sk(40, seed=0, h=0.4), 1.5, 8000, seed=0)
    full = isg.infer_couplings(samples, sparse=False).errors
    monkeypatch.setattr("ising_nb.analysis.pseudolikelihood.MOST_BONDS_EACH", 0)
    rough = isg.infer_couplings(samples, sparse=False).errors
    assert rough.J.mean() == pytest.approx(full.J.mean(), rel=0.05)
    assert rough.h.mean() == pytest.approx(full.h.mean(), rel=0.1)


@settings(max_examples=4)
@given(st.integers(0, 2**32))
def test_the_answer_ignores_the_order_of_rows_and_sites_their_signs_and_the_unit(seed):
    rng = np.random.default_rng(seed)
    order, signs, unit = rng.permutation(24), rng.choice([-1, 1], 24), 10 ** rng.uniform(-9, 9)
    rows, bonded = SAMPLES.spins[:, order] * signs, RING.J.toarray()[order][:, order] != 0
    one, other = isg.infer_couplings(SAMPLES), isg.infer_couplings(rows[np.lexsort(rows.T)], T=2 * unit)
    errors = one.errors.J[order][:, order][bonded]
    gaps = other.J.toarray() / unit * np.outer(signs, signs) - one.J.toarray()[order][:, order]
    assert (abs(gaps[bonded]) < errors).all() and other.J.nnz <= RING.J.nnz + 6
    assert other.errors.J[bonded].mean() / unit == pytest.approx(errors.mean(), rel=0.05)


def test_results_are_saved_and_still_serve_as_hamiltonians(tmp_path):
    found = isg.infer_couplings(SAMPLES)
    isg.save([found, check := found.check(SAMPLES, seed=0)], tmp_path / "found.h5")
    loaded, loaded_check = isg.load(tmp_path / "found.h5")
    assert loaded == found and np.array_equal(loaded.errors.J, found.errors.J)
    assert check.passed and repr(loaded_check) == repr(check) == repr(loaded.check(SAMPLES, seed=0))
    assert abs(isg.measure(SAMPLES).energy.sigmas_from(isg.exact(loaded, 2).energy)) < 4
    older = InferredHamiltonian.from_tree(
        {k: x for k, x in found.to_tree().items() if k not in ("errors", "fitted_to")}
    )
    assert older.errors is None and older.check(SAMPLES, seed=0).passed


@pytest.mark.parametrize("shape", [(1, 5), (2, 1), (3, 30), (9, 2), (40, 1), (33, 200)])
@pytest.mark.parametrize("constant", [False, True])
def test_tiny_and_constant_tables_claim_little(shape, constant):
    rows = (np.random.default_rng(0).random(shape) < 0.5) | constant
    with warnings.catch_warnings(action="ignore", category=isg.ReliabilityWarning):
        found = isg.infer_couplings(isg.Samples(rows, n_spins=shape[1]))
    assert (abs(found.J.toarray()) <= 5 * found.errors.J).all() and (found.errors.h > 0.1).all()
    assert np.isinf(found.errors.h).all() or not constant


def test_what_has_no_errors_says_so():
    assert np.isnan(isg.infer_couplings(SAMPLES, method="bethe").errors.h).all()
    assert isg.infer_couplings(moments=np.eye(3), method="naive").errors is None
    assert isg.infer_couplings(SAMPLES, sparse=False).J.nnz == 24 * 23


def test_refusals():
    for call, message in [
        (lambda: isg.infer_couplings(SAMPLES, method="enumeration"), "1 to 20 spins"),
        (lambda: isg.infer_couplings(SAMPLES, sparse=0.1), "True or False"),
        (lambda: isg.infer_couplings(SAMPLES).check(SAMPLES.spins[:, :5]), "24 spins"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
