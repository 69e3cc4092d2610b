"""Time every public function at a small, a usual and a ten times larger size, with the memory that it adds.

`measurements()` makes the table of the benchmarks notebook. As a script it prints the rows whose names hold one of the
words given; a model's rows need its fit. Memory is read from /proc, so it needs Linux.
"""

import ctypes
import gc
import math
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx
import numpy as np
import pandas as pd

import ising_nb as isg

SIZES = ("small", "usual", "tenfold")
RESULT_TYPES = {"Comparison", "Confusion", "Estimate", "History", "Moments", "Overlap", "Thermo"}
STEPS = 100


def jobs(size: int, folder: Path) -> Iterator[tuple[str, str, Callable[[], object]]]:
    """Each job's name, its input in words, and the call. Inputs are made between the calls, and so are not timed."""

    def pick(*three: Any) -> Any:
        return three[size]

    rng, sides = np.random.default_rng(0), pick((5, 7), (23, 45), (75, 138))
    n, rows, box = math.prod(sides), pick(500, 10_000, 10_000), pick((3, 3, 5), (9, 11, 11), (21, 22, 23))
    lattice, triangles = isg.square(sides, h=0.05, periodic=False), isg.triangular(sides)
    graph = networkx.random_regular_graph(4, n, seed=0)
    networkx.set_edge_attributes(graph, {edge: rng.normal() for edge in graph.edges}, "weight")
    sparse, dense, few = isg.Hamiltonian(graph, h=0.1), pick(21, 300, 950), pick(10, 19, 22)
    tiny, strip = (
        isg.sk(few, seed=0, h=0.1),
        isg.edwards_anderson((pick(5, 13, 13), pick(7, 45, 450)), 0, periodic=False),
    )

    yield "chain", "N spins", partial(isg.chain, n, h=0.1)
    yield "square", "open", partial(isg.square, sides, periodic=False)
    yield "triangular", "periodic", partial(isg.triangular, sides)
    yield "cubic", "with a field", partial(isg.cubic, box, h=0.1)
    yield "edwards_anderson", "cubic", partial(isg.edwards_anderson, box, 0)
    yield "sk", "21, 300, 950 spins", partial(isg.sk, dense, 0)
    yield "hopfield", "the same, 9 patterns", partial(isg.hopfield, rng.choice([-1, 1], (9, dense)))
    yield "Hamiltonian", "random graph", partial(isg.Hamiltonian, graph)
    yield "all_states", "10, 19, 22 spins", partial(isg.all_states, few)
    yield "exact_probabilities", "the same, SK", partial(isg.exact_probabilities, tiny, 0.9)
    yield "exact_moments", "the same", partial(isg.exact_moments, tiny, 0.9)
    yield "exact", "SK of 11, 25, 28 spins", partial(isg.exact, isg.sk(pick(11, 25, 28), 0, 0.1), 0.9)
    yield "exact", "open glass, 5×7, 13×45, 13×450", partial(isg.exact, strip, 0.9)
    yield "exact_samples", "the same", partial(isg.exact_samples, strip, 0.9, rows)
    yield "exact", "triangular", partial(isg.exact, triangles, 3.5)
    yield "exact_lattice", "sides of 7, 451, 4,510", partial(isg.exact_lattice, "triangular", pick(7, 451, 4510), 3.5)
    yield "mean_field", "open, field; naive", partial(isg.mean_field, lattice, 3)
    yield "mean_field", "random graph; Bethe", partial(isg.mean_field, sparse, 2, "bethe")
    yield "mean_field_moments", "SK as above; TAP", partial(isg.mean_field_moments, isg.sk(dense, 0, 0.1), 2, "tap")
    for name, ham, T in [
        ("open, field, T = 2.6", lattice, 2.6),
        ("triangular, T = 3.7", triangles, 3.7),
        ("cubic, T = 5", isg.cubic(box), 5),
        ("random graph, T = 2", sparse, 2),
        ("SK as above, T = 2", isg.sk(dense, 0), 2),
    ]:
        yield "monte_carlo", name, partial(isg.monte_carlo, ham, T, rows, seed=0)

    data, warmer = (isg.monte_carlo(lattice, T, rows, seed=0) for T in (2.6, 3))
    spins = data.spins
    yield "Samples", "from 0/1 images", partial(isg.Samples, (spins > 0).reshape(-1, *sides).astype(np.uint8))
    yield "Hamiltonian.energy", "random graph", partial(sparse.energy, spins)
    yield "measure", "open, field", partial(isg.measure, data)
    yield "compare", "two such sets", partial(isg.compare, one=data, other=data)
    yield "average", "each spin", partial(isg.average, data, lambda s: s)
    yield "overlap", "", partial(isg.overlap, data)
    yield "neighbour_kl", "", partial(isg.neighbour_kl, data, warmer)
    series = rng.normal(size=pick(10**3, 10**6, 10**7) + 3)
    yield "autocorrelation_time", "10³, 10⁶, 10⁷ values", partial(isg.autocorrelation_time, series)
    yield "save", "", partial(isg.save, data, folder / "samples.h5")
    yield "load", "", partial(isg.load, folder / "samples.h5")
    lines = "".join(",".join(map(str, row)) + "\n" for row in spins[:500].tolist())
    (folder / "samples.csv").write_text(lines * (rows // 500))
    yield "read_samples", "CSV", partial(isg.read_samples, folder / "samples.csv", lattice)
    pairs, couplings = isg.sk(dense, 0).bonds
    np.savetxt(folder / "edges.txt", np.c_[pairs, couplings], "%d %d %.8f")
    yield "read_couplings", "edge list of SK as above", partial(isg.read_couplings, folder / "edges.txt", "ising")
    points = {"x": range(pick(10, 100, 1000))}
    yield (
        "sweep",
        "10, 100, 1,000 stored points",
        lambda: isg.sweep(lambda x: x, points, store=tempfile.mkdtemp(dir=folder)),
    )
    glass = isg.monte_carlo(isg.sk(pick(11, 100, 316), 0, 0.1), 1.5, 10_000, seed=0)
    for method in ("bethe", "pseudolikelihood"):
        yield "infer_couplings", f"SK of 11, 100, 316; {method}", partial(isg.infer_couplings, glass, method=method)

    some, both = data.thinned(1000), isg.monte_carlo(triangles, [4, 5], rows // 5, seed=0)
    rbm, cvae, classifier = isg.RBM(), isg.CVAE(), isg.Classifier()
    yield "RBM.fit", "open, field", partial(rbm.fit, data, STEPS, seed=0)
    yield "RBM.sample", "1,000", partial(rbm.sample, 1000, seed=0)
    yield "RBM.free_energy", "1,000", partial(rbm.free_energy, some)
    for monitor in (isg.reconstruction_error, isg.cross_entropy, isg.pseudo_log_likelihood):
        yield monitor.__name__, "that RBM, 1,000", partial(monitor, rbm, some)
    ring = isg.chain(pick(9, 101, 1010), h=0.1)
    yield "RBM.log_z", "rings of 9, 101, 1,010", lambda: isg.RBM.from_hamiltonian(ring, 2).log_z()
    yield "exact_kl", "SK of 10, 19, 22", partial(isg.exact_kl, isg.VAN(tiny).fit(2, 5, check=False), tiny, 2)
    yield "CVAE.fit", "triangular, two T", partial(cvae.fit, both, STEPS, seed=0)
    yield "CVAE.sample", "1,000 of each", partial(cvae.sample, 1000, seed=0)
    yield "Classifier.fit", "the same", partial(classifier.fit, both, STEPS, seed=0)
    yield "Classifier.predict", "the same", partial(classifier.predict, both)
    yield "best_confusion", "the same", partial(isg.best_confusion, both)
    ham = isg.square(pick((5, 7), (13, 25), (45, 72)), h=0.05, periodic=False)
    yield "VAN", "open, field; 5×7, 13×25, 45×72", partial(isg.VAN, ham)
    van = isg.VAN(ham)
    yield "VAN.fit", "the same", partial(van.fit, 2.6, STEPS, check=False, seed=0)
    yield "VAN.sample", "the same", partial(van.sample, rows, seed=0)
    yield "VAN.log_prob", "the same", partial(van.log_prob, van.sample(rows, seed=0))


def _megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


def measured(call: Callable[[], object], warm_up: bool) -> tuple[float, float]:
    """Seconds, as the best of three if under a tenth; and the peak of the memory added, in MB."""
    if warm_up:
        call()
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")
    before, times = _megabytes("VmRSS"), []
    while len(times) < 3 and min(times, default=0) < 0.1:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times), _megabytes("VmHWM") - before


def measurements(words: list[str] | None = None) -> pd.DataFrame:
    """A row for each job and size. With `words`, only the jobs whose names hold one, each printed as it ends."""
    rows = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            for name, given, call in jobs(SIZES.index(size), Path(folder)):
                if words is None or any(word in name for word in words):
                    rows.append((name, given, size, *measured(call, warm_up=size == "small")))
                    if words:
                        print("{:22}{:36}{:8}{:9.4f} s{:7.0f} MB".format(*rows[-1]), flush=True)
                elif name == "save":
                    call()
    return pd.DataFrame(rows, columns=["function", "input", "size", "seconds", "MB"])


def untimed(table: pd.DataFrame) -> set[str]:
    """The public functions and models that have no row."""
    public = {name for name in isg.__all__ if callable(getattr(isg, name)) and not name.endswith(("Error", "Warning"))}
    return public - RESULT_TYPES - {name.partition(".")[0] for name in table.function}


if __name__ == "__main__":
    measurements(sys.argv[1:] or [""])
