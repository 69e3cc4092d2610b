"""Time coniii's pseudo-likelihood, for the benchmarks notebook. It needs NumPy 1, and so an environment of its own.

Usage: peers_inverse.py SPINS.npy, for rows of ±1. The seconds, couplings and fields are printed as JSON.
"""

import json
import sys
import time
from importlib.metadata import version

import numpy as np
from coniii.solvers import Pseudo
from scipy.spatial.distance import squareform


def pseudolikelihood(spins):
    """Only `solve` is timed: making the solver compiles helpers, and a first small solve compiles the rest."""
    solver, n = Pseudo(spins, iprint=False), spins.shape[1]
    solver.sample = spins[:100]
    solver.solve(solver_kwargs={"options": {"maxiter": 1}})
    solver.sample, start, cpu = spins, time.perf_counter(), time.process_time()
    found = solver.solve()
    times = {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu}
    return times | {"K": squareform(found[n:]).tolist(), "H": found[:n].tolist(), "version": version("coniii")}


if __name__ == "__main__":
    print(json.dumps(pseudolikelihood(np.load(sys.argv[1]).astype(np.int64))))
