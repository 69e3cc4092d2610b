"""Independent answers and statistical checks, written without the package's own solvers."""

import itertools

import numpy as np
import torch
from scipy import stats

import ising_nb as isg


def brute_force(ham, T):
    """Every state, its energy and its probability, straight from the definition."""
    states = np.array(list(itertools.product([-1, 1], repeat=ham.n)))
    energies = ham.offset - ((states @ ham.J.toarray()) * states).sum(1) / 2 - states @ ham.h
    weights = np.exp(-(energies - energies.min()) / T)
    return states, energies, weights / weights.sum()


def assert_follows(spins, p):
    """A χ² test of independent rows against the probabilities `p` of all states, with rare states pooled."""
    numbers = (spins > 0) @ 2 ** np.arange(spins.shape[1])[::-1]
    counts, expected = np.bincount(numbers, minlength=len(p)), len(spins) * p / p.sum()
    order = np.argsort(expected)
    pooled = np.searchsorted(np.cumsum(expected[order]), 20) + 1
    pooled = max(pooled, int((expected < 5).sum()))
    counts, expected = (np.r_[each[order[:pooled]].sum(), each[order[pooled:]]] for each in (counts, expected))
    assert stats.chisquare(counts, expected).pvalue > 1e-4


def assert_agrees(estimate, truth):
    assert np.all(abs(estimate.sigmas_from(truth)) < 4), (estimate, truth)


def wu_sk20():
    """The SK instance in Wu, Wang and Zhang's figure."""
    upper = torch.triu(torch.randn(20, 20, generator=torch.Generator().manual_seed(4)) / 20**0.5, 1)
    return isg.Hamiltonian(upper + upper.T)
