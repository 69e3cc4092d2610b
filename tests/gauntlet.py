"""Run every sampler and model, with its defaults, on awkward systems and data, and count the faults.

A case's number fixes everything about it, so `--first 17 --cases 1` repeats case 17.
"""

import argparse
import sys
import time
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import awkward
import numpy as np
import torch
from scipy.special import logsumexp

import ising_nb as isg

MOST_SIGMAS, MOST_REFUSED = 5, 0.03
# Sizes at which some method changes its ways. Systems fall a little to either side.
THRESHOLDS = 16, 32, 64, 128, 256, 1024, 4096


def _system(rng, shares):
    kind = awkward.SYSTEMS[rng.integers(len(awkward.SYSTEMS))]
    size = rng.choice(THRESHOLDS[: len(shares)], p=np.divide(shares, sum(shares)))
    ham, T = awkward.system(kind, rng, round(size * rng.uniform(0.9, 1.1)))
    return f"{kind.__name__}, {ham.n} spins", ham, T


def _data(rng):
    source, habit = awkward.SOURCES[rng.integers(len(awkward.SOURCES))], str(rng.choice(awkward.HABITS))
    training, held_out = awkward.data(source, habit, rng, int(rng.integers(12, 40)))
    return f"{source.__name__}, {habit}, {training.shape}", isg.Samples(training, n_spins=training.shape[1]), held_out


def sigmas_from_exact(samples, rng):
    """The distance from the exact value of e, c, f if it is given, and the worst spin and bond."""
    ham, T = samples.ham, samples.T
    found, truth = isg.measure(samples), isg.exact(ham, T, method="elimination")
    names = [name for name in ("energy", "specific_heat", "free_energy") if getattr(found, name) is not None]
    sigmas = {name: abs(getattr(found, name).sigmas_from(getattr(truth, name))) for name in names}
    if not np.isfinite(found.energy.error):
        raise isg.ConvergenceError("The errors are infinite.")
    left, right = ham.bonds[0][ham.bonds[0][:, 1] < ham.n].T
    reference = isg.exact_samples(ham, T, len(samples), seed=rng).spins
    for name, function in {"spin": lambda s: s, "bond": lambda s: s.take(left, 1) * s.take(right, 1)}.items():
        ours, theirs = isg.average(samples, function), function(reference).mean(0)
        # The spread of independent draws, pooled: a rare flip that one side never saw has an error on both.
        spread = np.sqrt((1 - ((ours.value + theirs) / 2).clip(-1, 1) ** 2) / len(samples))
        sigmas[name] = (abs(ours.value - theirs) / np.hypot(np.maximum(ours.error, spread), spread)).max()
    return sigmas


def _independent_log_prob(training, rows):
    mean = training.sum(0) / (len(training) + 1)  # Jeffreys' prior, so that a constant column allows a surprise
    return np.log((1 + rows * mean) / 2).sum(1)


def sigmas_below(ours, independent, shared_error=0):
    """How far a mean log-probability falls short of that of independent spins, less 1% for their own noise."""
    gain = np.asarray(ours) - independent
    error = np.hypot(gain.std() / np.sqrt(len(gain)), shared_error) + 1e-9
    return {"below independent spins": (0.01 * independent.mean() - gain.mean()) / error}


def monte_carlo(rng):
    about, ham, T = _system(rng, [6, 6, 5, 4, 3, 1, 0.3])
    return about, lambda: sigmas_from_exact(isg.monte_carlo(ham, T, seed=rng), rng)


def population(rng):
    about, ham, T = _system(rng, [6, 6, 4, 2, 1])
    return about, lambda: sigmas_from_exact(isg.monte_carlo(ham, T, 2000, "population", seed=rng), rng)


def van(rng):
    about, ham, T = _system(rng, [4, 4, 2, 1])
    return about, lambda: sigmas_from_exact(isg.VAN(ham).fit(T, seed=rng).sample(seed=rng), rng)


def exact_samples(rng):
    about, ham, T = _system(rng, [1] * 6)
    return about, lambda: sigmas_from_exact(isg.exact_samples(ham, T, seed=rng), rng)


def mean_field(rng):
    """Mean field is a bound, and the best one is no higher than that of any product of independent spins."""
    about, ham, T = _system(rng, [1] * 5)

    def judge():
        found, truth = (
            isg.mean_field(ham, T).free_energy.value,
            isg.exact(ham, T, method="elimination").free_energy.value,
        )
        typical = ham.energy(isg.exact_samples(ham, T, 100, seed=rng).spins).mean() / ham.n
        return {"bound": 0 if truth - 1e-9 * abs(truth) <= found <= typical + 0.05 * abs(truth) else np.inf}

    return about, judge


def rbm(rng):
    about, training, held_out = _data(rng)

    def judge():
        model = isg.RBM().fit(training, seed=rng)
        ours = model.log_prob(held_out).numpy()
        return sigmas_below(ours, _independent_log_prob(training.spins, held_out), model.log_z().error)

    return about, judge


def cvae(rng):
    about, training, held_out = _data(rng)

    def judge():
        ours = isg.CVAE().fit(training, seed=rng).log_prob_bound(held_out, draws=20, seed=rng).numpy()
        return sigmas_below(ours, _independent_log_prob(training.spins, held_out))

    return about, judge


def infer_couplings(rng):
    """Each coupling that is not named as undetermined lies within the errors that the Fisher information sets."""
    kind = awkward.SYSTEMS[rng.integers(len(awkward.SYSTEMS))]
    ham, T = awkward.system(kind, rng, 12)
    rows = isg.exact_samples(ham, T, int(10 ** rng.uniform(2, 4.3)), seed=rng).spins

    def judge():
        found = isg.infer_couplings(isg.Samples(rows[np.lexsort(rows.T)], n_spins=ham.n), T=T, seed=rng)
        states, (left, right) = isg.all_states(ham.n), np.triu_indices(ham.n, 1)
        terms = np.c_[states[:, left] * states[:, right], states]
        fisher = len(rows) * np.cov(terms.T, aweights=isg.exact_probabilities(ham, T), ddof=0)
        errors = np.sqrt(np.linalg.inv(fisher + 1e-4 * np.eye(len(fisher))).diagonal())[: len(left)]
        sigmas = np.zeros((ham.n, ham.n))
        # A number that is offered as a result may not hide behind an enormous error.
        sigmas[left, right] = abs(found.J - ham.J).toarray()[left, right] / T / np.minimum(errors, 0.5)
        sigmas[*found.undetermined.T] = 0
        return {"coupling": sigmas.max()}

    return f"{kind.__name__}, {rows.shape}", judge


def classifier(rng):
    about, ham, T = _system(rng, [1] * 4)
    training, held_out = (
        isg.exact_samples(ham, [T, 1.5 * T], n, seed=rng) for n in (rng.choice([50, 500, 3000]), 2000)
    )

    def judge():
        chances = isg.Classifier().fit(training, seed=rng).probabilities(held_out)
        ours = np.concatenate([np.log(np.asarray(each)[:, k] + 1e-30) for k, each in enumerate(chances)])
        scores = np.array([[_independent_log_prob(part, rows) for part in training.spins] for rows in held_out.spins])
        return sigmas_below(ours, (scores - logsumexp(scores, 1, keepdims=True))[[0, 1], [0, 1]].ravel())

    return f"{about}, {len(training)} rows", judge


METHODS = [monte_carlo] * 12 + [population] + [van, rbm, cvae] * 2 + [exact_samples, mean_field] * 2
METHODS += [infer_couplings, classifier]


class Outcome(NamedTuple):
    number: int
    method: str
    verdict: str  # "right", "wrong" or "refused"
    details: str


def run_case(number):
    method, start = METHODS[number % len(METHODS)], time.monotonic()
    about, judge = method(np.random.default_rng(number))
    try:
        with warnings.catch_warnings(action="ignore", category=isg.ReliabilityWarning):  # a warning is no excuse
            name, sigmas = max(judge().items(), key=lambda each: np.nan_to_num(each[1], nan=np.inf))
        verdict, reason = "right" if sigmas <= MOST_SIGMAS else "wrong", f"{name} {sigmas:.1f}σ"
    except (isg.ConvergenceError, ValueError) as error:
        verdict, reason = "refused", str(error)
    return Outcome(number, method.__name__, verdict, f"{about}; {time.monotonic() - start:.1f} s; {reason}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--cases", type=int, default=500)
    parser.add_argument("--workers", type=int, help="by default, one for each core")
    arguments, counts = parser.parse_args(), Counter()
    with ProcessPoolExecutor(arguments.workers, initializer=torch.set_num_threads, initargs=[1]) as pool:
        for outcome in pool.map(run_case, range(arguments.first, arguments.first + arguments.cases)):
            print(*outcome, sep="\t", flush=True)
            counts[outcome.verdict] += 1
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in ("right", "wrong", "refused")))
    sys.exit(bool(counts["wrong"] or counts["refused"] > MOST_REFUSED * arguments.cases))
