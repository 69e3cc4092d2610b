"""Ground states against brute force, exact elimination and planted answers."""

import awkward
import numpy as np
import pytest
import torch
from helpers import brute_force
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import ising_nb as isg

seeds = st.integers(0, 2**32)


def searched(ham, steps, seed=0, **options):
    """With too little time for any exact method, and a fixed amount of search."""
    result = isg.ground_state(ham, 1e-12, seed, steps=steps, **options)
    assert result.spins.shape == (ham.n,) and result.energy == ham.energy(result.spins)
    return result


@settings(max_examples=60)
@given(seeds, st.integers(1, 11), st.sampled_from([0.1, 0.4, 1]), st.sampled_from([0, 3]), st.booleans())
def test_proof_and_search_agree_with_brute_force(seed, n, density, decades, fields):
    rng = np.random.default_rng(seed)
    terms = rng.integers(-2, 3, (n, n)) * 10 ** rng.uniform(-decades, decades, (n, n)) * (rng.random((n, n)) < density)
    upper = np.triu(terms, 1)
    ham = isg.Hamiltonian(upper + upper.T, terms.diagonal() * fields, offset=rng.normal())
    lowest, exact = pytest.approx(brute_force(ham, 1)[1].min(), rel=1e-12, abs=1e-9), isg.ground_state(ham)
    assert exact.proven and exact.energy == lowest
    assert searched(ham, 20, seed).energy == lowest


@pytest.mark.parametrize("kind", awkward.SYSTEMS)
@settings(max_examples=4)
@given(seeds)
def test_search_matches_elimination_on_awkward_systems(kind, seed):
    ham, T = awkward.system(kind, np.random.default_rng(seed), 400)
    exact = isg.ground_state(ham)
    assert exact.proven and exact.energy == pytest.approx(ham.n * isg.exact(ham, 1e-8 * T).energy.value, rel=1e-9)
    assert searched(ham, 300, seed).energy == pytest.approx(exact.energy, rel=1e-12)


def test_components_on_different_scales_are_each_solved():
    parts, scales = [isg.sk(20, seed=k, h=0.1 * (k % 2)) for k in range(20)], np.geomspace(1e-4, 1e4, 20)
    J = sparse.block_diag([part.J * scale for part, scale in zip(parts, scales, strict=True)])
    ham = isg.Hamiltonian(J, np.concatenate([part.h * scale for part, scale in zip(parts, scales, strict=True)]))
    exact, search = isg.ground_state(ham), searched(ham, 300)
    assert exact.proven and not search.proven
    for part, *found in zip(parts, exact.spins.reshape(20, -1), search.spins.reshape(20, -1), strict=True):
        assert part.energy(np.array(found)) == pytest.approx(20 * isg.exact(part, 1e-8).energy.value)


def test_a_wide_component_leaves_the_whole_unproven_and_the_target_is_a_total():
    cube, ring = isg.edwards_anderson((6, 6, 6), seed=0), isg.chain(9, J=-1)
    ham = isg.Hamiltonian(sparse.block_diag([ring.J, cube.J]), offset=5)
    lowest = searched(cube, 500).energy - 7 + 5
    result = isg.ground_state(ham, seed=1, steps=5000, target=lowest)
    assert not result.proven and result.energy == pytest.approx(lowest) and result.steps < 5000


@pytest.mark.parametrize("unit", [1e-90, 1, 1e90])
def test_a_dense_planted_state_is_found_in_any_unit(unit):
    rng = np.random.default_rng(0)
    planted = rng.choice([-1, 1], 200)
    J = isg.hopfield(planted[None]).J + isg.sk(200, seed=0).J / 20
    assert np.array_equal(searched(isg.Hamiltonian(J * unit, planted * unit / 50), 3).spins, planted)


def test_breaking_no_bond_is_a_proof():
    result = searched(isg.cubic(12, J=-1), 100)
    assert result.proven and result.energy == -3 * 12**3 and result.steps < 100


def test_energy_functions_are_enumerated_or_annealed():
    glass = isg.edwards_anderson((8, 4), seed=0, h=0.2)
    result = searched(isg.Hamiltonian.from_function(glass.energy_on(torch.device("cpu")), 32), 60)
    assert not result.proven and result.energy == pytest.approx(isg.ground_state(glass).energy)
    triples = isg.ground_state(isg.Hamiltonian.from_function(lambda s: (s * s.roll(1, 1) * s.roll(2, 1)).sum(1), 12))
    assert triples.proven and triples.energy == -12


def test_a_result_is_saved(tmp_path):
    result = searched(isg.sk(40, seed=0), 30)
    isg.save(result, tmp_path / "result.h5")
    loaded = isg.load(tmp_path / "result.h5")
    assert repr(loaded) == repr(result) and np.array_equal(loaded.spins, result.spins)


@pytest.mark.parametrize(
    ("name", "value"),
    [("seconds", 0), ("seconds", np.inf), ("seconds", np.nan), ("seconds", "1"), ("target", np.nan), ("steps", 0)],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=f"{name} is"):
        isg.ground_state(isg.chain(3), **{name: value})


def test_a_qubo_whose_penalties_dwarf_its_rewards():
    rng, n = np.random.default_rng(0), 200
    upper = np.triu(rng.integers(1, 101, (n, n)), 1)
    Q = upper + upper.T - np.diag(rng.integers(1, 64, n))

    def lowest(chosen, pull):
        """In a minimum every chosen variable pays its way, so only such sets need extending."""
        later = np.arange(chosen[-1] + 1 if chosen else 0, n)
        gains = Q.diagonal() + 2 * pull
        useful = later[
            (gains[later] < 0) & ((gains - 2 * Q.diagonal())[chosen, None] + 2 * Q[chosen][:, later] < 0).all(0)
        ]
        return min([0, *(gains[k] + lowest([*chosen, k], pull + Q[k]) for k in useful)])

    ham = isg.Hamiltonian(-(upper + upper.T) / 2, -Q.sum(1) / 2, (Q.sum() + Q.trace()) / 4)
    assert searched(ham, 150).energy == lowest([], np.zeros(n))
