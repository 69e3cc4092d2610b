"""Time the peers that need an environment of their own, for the benchmarks notebook. `tools/peers.txt` lists them.

Usage: peers.py FUNCTION ARGUMENTS, with the arguments as a JSON list. The result is printed as JSON.
"""

import json
import os
import sys
import time
from functools import partial
from importlib.metadata import version

import numpy as np

os.environ["RAYON_NUM_THREADS"] = "1"


def fastest(work, repeats):
    """Seconds, after a first call that is not counted."""
    seconds = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:])


def versions():
    names = "mcising", "peapods", "rbms", "torch", "dwave-samplers", "openjij", "simulated-bifurcation"
    return ", ".join(f"{name} {version(name)}" for name in names)


def local_updates(shape, T, lattice, couplings):
    """Updates per nanosecond of mcising, which has no glasses, and of peapods."""
    import mcising
    import peapods

    n, rates = int(np.prod(shape)), [np.nan, np.nan]
    sweeps = 20_000_000 // n
    if couplings == "ferro":
        peer = mcising.IsingSimulation(shape[0], 1, 0, 0, 0, 0, "metropolis", lattice)
        rates[0] = sweeps * n / fastest(partial(peer.sweep, sweeps, temperature=T), 2) / 1e9
    peer = peapods.Ising(tuple(shape), couplings, np.array([T]), geometry=lattice if lattice == "triangular" else None)
    rates[1] = sweeps * n / fastest(partial(peer.sample, sweeps, "metropolis"), 2) / 1e9
    return rates


def mcising_clusters(L, T, method):
    """Seconds per sweep, and the energy and |m| after each of many."""
    import mcising

    peer = mcising.IsingSimulation(L, 1, 0, 0, 0, 0, method, "square")
    peer.sweep(2000, temperature=1.5)
    peer.sweep(2000, temperature=T)
    series = [(peer.sweep(1, temperature=T), peer.energy(), abs(peer.magnetization()))[1:] for _ in range(20_000)]
    return fastest(partial(peer.sweep, 2000, temperature=T), 1) / 2000, series


def peapods_clusters(L, T, method):
    """Seconds per sweep, and τ of m², the only one that it reports."""
    import peapods

    peer = peapods.Ising((L, L), "ferro", np.array([T]))
    options = {"cluster_update_interval": 1, "cluster_mode": "sw" if method != "wolff" else method}
    seconds = fastest(partial(peer.sample, 1000, "metropolis", **options), 1) / 1000
    peer.sample(10_000, "metropolis", autocorrelation_max_lag=100, **options)
    return seconds, float(peer.mags2_tau[0])


def rbms_steps(n, hidden, steps):
    """Seconds for a Gibbs step and for a PCD-5 training step of 128 chains, on two cores."""
    import torch
    from rbms.bernoulli_bernoulli.classes import BBRBM
    from rbms.training.pcd import fit_batch_pcd

    torch.set_num_threads(int(os.environ.get("OMP_NUM_THREADS", 2)))
    rows = (torch.rand(5000, n) < 0.5).float()
    peer = BBRBM(torch.randn(n, hidden) * (2 / (n + hidden)) ** 0.5, torch.rand(n) / 10, torch.rand(hidden) / 10)
    chains, optimiser = peer.init_chains(128), torch.optim.SGD(peer.parameters(), 1e-3, maximize=True)
    peer.init_grad()

    @torch.no_grad()
    def training():
        state = chains
        for _ in range(steps):
            optimiser.zero_grad(set_to_none=False)
            state, _ = fit_batch_pcd((rows[torch.randint(5000, (128,))], torch.ones(128)), state, peer, 5, 1.0)
            optimiser.step()

    return fastest(partial(peer.sample_state, chains, steps), 3) / steps, fastest(training, 3) / steps


def rbms_fit(path, hidden, seconds):
    """Train by PCD-10 on the 0/1 rows of a .npy file. Gives W (hidden, visible), b and c at each of the `seconds`."""
    import torch
    from rbms.bernoulli_bernoulli.functional import init_parameters
    from rbms.dataset.dataset_class import RBMDataset
    from rbms.training.pcd import fit_batch_pcd

    torch.set_num_threads(int(os.environ.get("OMP_NUM_THREADS", 2)))
    torch.manual_seed(0)
    rows = np.load(path).astype(np.float32)
    ones, batch = np.ones(len(rows)), min(256, len(rows))
    data = RBMDataset(rows, ones, ones, ones, "rows", True, "cpu")
    peer = init_parameters(hidden, data, torch.device("cpu"), torch.float32)
    chains, optimiser = peer.init_chains(256), torch.optim.SGD(peer.parameters(), 0.05, maximize=True)
    peer.init_grad()
    found, start = [], time.perf_counter()
    with torch.no_grad():
        for limit in seconds:
            while time.perf_counter() - start < limit:
                optimiser.zero_grad(set_to_none=False)
                chosen = torch.randperm(len(rows))[:batch]
                chains, _ = fit_batch_pcd((data.data[chosen], data.weights[chosen]), chains, peer, 10, 1.0)
                optimiser.step()
            found.append([each.tolist() for each in (peer.weight_matrix.T, peer.vbias, peer.hbias)])
    return found


def _annealer_settings(J, h):
    """By package and setting, a function from the length and number of runs to their final spins."""
    import dimod
    import openjij
    import simulated_bifurcation as sb
    import torch
    from dwave.samplers import SimulatedAnnealingSampler, TabuSampler

    torch.set_num_threads(1)
    n, upper = len(h), np.triu(J)
    model = dimod.BQM.from_ising(-h, {(int(i), int(j)): -upper[i, j] for i, j in np.argwhere(upper)})
    field, bifurcating = np.sqrt((J**2).sum() / n), sb.core.Ising(J, -h, torch.float32)

    def in_order(result):
        return result.record.sample[:, np.argsort(list(result.variables))]

    def dwave(length, count, **options):
        return in_order(SimulatedAnnealingSampler().sample(model, num_sweeps=length, num_reads=count, **options))

    def tabu(length, count):
        return in_order(TabuSampler().sample(model, num_reads=count, timeout=length // 30))

    def jij(length, count, **options):
        options |= {"num_sweeps": length, "num_reads": count, "sparse": bool((J != 0).mean() < 0.5)}
        return in_order(openjij.SASampler().sample(model, **options))

    def bifurcation(length, count, mode, step):
        sb.set_env(time_step=step, pressure_slope=1 / (step * length))  # the pressure rises over the whole run
        options = {"mode": mode, "verbose": False, "early_stopping": False}
        return bifurcating.minimize(agents=count, max_steps=length, **options).numpy().T

    settings = {("dwave-samplers", "default"): dwave, ("dwave-samplers", "tabu"): tabu, ("openjij", "default"): jij}
    for hot, cold in [(0.6, 0.1), (0.4, 0.15)]:
        name, betas = f"T from {hot} to {cold}", (1 / (hot * field), 1 / (cold * field))
        settings["dwave-samplers", name] = partial(dwave, beta_range=betas)
        settings["openjij", name] = partial(jij, beta_min=betas[0], beta_max=betas[1])
    for mode, step in [("ballistic", 0.1), ("ballistic", 0.5), ("discrete", 0.5), ("discrete", 1.0)]:
        settings["simulated-bifurcation", f"{mode}, time step {step}"] = partial(bifurcation, mode=mode, step=step)
    return settings


def time_to_target(path, target, seconds):
    """For each annealing package: CPU seconds to reach `target` with probability 99%, its hits, and its best setting.

    Each setting gets about `seconds`, and each package's best three are then timed afresh for four times as long.
    If none of those hits, the first gets twenty times as long.
    """
    with np.load(path) as file:
        J, h = file["J"], file["h"]

    def trial(run, length, seconds):
        """The time to target, the hits, the mean energy and the time of one run."""
        energies, spent, count = [], 0.0, 4
        while spent < seconds:
            start = time.process_time()
            spins = run(length, count).astype(float)
            took = time.process_time() - start
            energies += list(-((spins @ J / 2 + h) * spins).sum(1))
            spent, count = spent + took, int(np.clip(count * seconds / took / 2, count, 512))
        hits, each = int((np.array(energies) <= target).sum()), took / len(spins)  # the last call has least overhead
        chance = min(max(hits, 1) / len(energies), 0.99)  # with no hit, the time is a rough lower bound
        return np.log(0.01) / np.log1p(-chance) * each, hits, np.mean(energies), each

    best = {}
    for (package, name), run in _annealer_settings(J, h).items():
        run(30, 1)
        for length in (30, 100, 300, 1000, 3000, 10_000, 30_000):
            needed, hits, energy, each = trial(run, length, seconds)
            rank = (0, needed) if hits else (1, energy)
            best.setdefault(package, []).append((rank, f"{name}, length {length}", run, length))
            if each > seconds / 10 or needed < 5 * each:
                break
    results = []
    for package, tried in best.items():
        finalists = sorted(tried, key=lambda each: each[0])[:3]
        timed = [(*trial(run, length, 4 * seconds)[:2], name) for _, name, run, length in finalists]
        if not (timed := [each for each in timed if each[1]]):
            _, name, run, length = finalists[0]
            timed = [(*trial(run, length, 20 * seconds)[:2], name)]
        results.append((package, *min(timed)))
    return results


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
