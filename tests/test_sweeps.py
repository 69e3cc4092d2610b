"""Sweeps, in this process and on a Dask cluster on the loopback interface."""

import importlib
import logging
import os
import signal
import sys
import threading
import time
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import networkx
import numpy as np
import pandas as pd
import pytest
import torch
from distributed import Client, LocalCluster
from matplotlib.figure import Figure

import ising_nb as isg
from ising_nb.fingerprints import dependencies

SETTINGS = {"scale": 1}


def noise(T, seed):
    return np.random.default_rng(seed).normal(T)


def scaled(x):
    return SETTINGS["scale"] * x


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as connected:
        yield connected


def test_seeds_depend_on_the_point_alone():
    table = isg.sweep(noise, {"T": [1, 2], "repeat": range(3)})
    other = isg.sweep(noise, {"repeat": [2], "T": np.array([5.0, 2.0])})
    assert table.value.nunique() == 6 and other.value[1] == table.value[5]
    assert isg.sweep(noise, {"T": 1, "repeat": 0}, seed=1).value[0] != table.value[0]


def test_results_become_tidy_rows():
    table = isg.sweep(lambda L: isg.exact(isg.square(L), [2, 3]), {"L": [2, 3]})
    assert table[["L", "T"]].to_numpy().tolist() == [[2, 2], [2, 3], [3, 2], [3, 3]]
    assert table.energy[3] == isg.exact(isg.square(3), 3).energy.value
    assert list(isg.sweep(lambda T: {"T": T + 1}, {"T": [1]})) == ["T", "result_T"]


def test_a_rerun_does_only_what_is_missing(tmp_path):
    calls = []

    def logged(T):
        calls.append(T)
        return {"samples": isg.exact_samples(isg.chain(3), T, 10, seed=0), "e": isg.Estimate(T, 0.1)}

    isg.sweep(logged, {"T": [1, 2]}, store=tmp_path)
    next(tmp_path.iterdir()).write_bytes(b"cut short")
    table = isg.sweep(logged, {"T": [1, 2, 3]}, store=tmp_path)
    assert len(calls) == 4 and table.e.tolist() == [1, 2, 3] and [each.T for each in table.samples] == [1, 2, 3]


def test_changed_settings_are_never_served_stale_results(tmp_path, monkeypatch):
    def value(fn):
        return isg.sweep(fn, {"x": [1]}, store=tmp_path).value[0]

    def closure(factor):
        return lambda x: float(np.sum(factor) * x)

    class Experiment:
        def __init__(self, factor):
            self.factor = factor

        def run(self, x):
            return self.factor * x

    assert [value(lambda x: x + 1), value(lambda x: x + 2), value(lambda x: x - 2)] == [2, 3, -1]
    assert [value(closure(each)) for each in (3, 4, np.ones(5000), np.r_[np.ones(4999), 2])] == [3, 4, 5000, 5001]
    assert [value(partial(lambda x, a: a * x, a=a)) for a in (5, 6)] == [5, 6]
    assert [value(lambda x, a=a: a * x) for a in (7, 8)] == [7, 8]
    assert [value(Experiment(a).run) for a in (9, 10)] == [9, 10]
    assert [value(lambda x, ham=ham: ham.energy([x] * 4)) for ham in (isg.square(2), isg.square(2, J=2))] == [-8, -16]
    for scale in (11, 12):
        monkeypatch.setitem(SETTINGS, "scale", scale)
        assert value(lambda x: scaled(x)) == scale


@dataclass
class Config:
    scale: float


@pytest.mark.parametrize(
    "make",
    [
        Config,
        lambda x: pd.DataFrame({"a": [x], "b": ["text"]}),
        lambda x: torch.nn.Softplus(x),
        lambda x: np.random.default_rng(x),
        lambda x: Path(str(x)),
        lambda x: cache(lambda: x),
        lambda x: [Figure().subplots(), logging.getLogger(), threading.Lock(), x],
    ],
)
def test_whatever_a_function_captures_has_a_fingerprint(make):
    first, again, other = (dependencies(lambda captured=captured: captured) for captured in map(make, (1, 1, 2)))
    assert first == again != other


def test_a_setting_that_fn_only_looks_up_is_not_mistaken_for_its_scratch_space(tmp_path):
    state = {"calls": 0, "factor": 1}

    def counted(x):
        state["calls"] += 1
        return state["factor"] * x

    for factor in (1, 1, 2):
        state["factor"] = factor
        assert isg.sweep(counted, {"x": [3]}, store=tmp_path).value[0] == 3 * factor
    assert state["calls"] == 2


def test_a_setting_that_the_call_touches_still_counts(tmp_path, monkeypatch):
    def value(fn):
        return isg.sweep(fn, {"x": [1]}, store=tmp_path / "store").value[0]

    graphs = networkx.cycle_graph(6), networkx.complete_graph(6)  # they cache their views on first use
    assert [value(lambda x, graph=graph: isg.Hamiltonian(graph).J.nnz) for graph in graphs] == [12, 30]
    lists = [isg.RBM(3)], [isg.RBM(7)]
    assert [value(lambda x, rbm=rbm: len(rbm[0].fit(np.ones((3, 2)), 1).weight)) for rbm in lists] == [3, 7]

    def imports_late(x):
        import own_settings

        return own_settings.K

    monkeypatch.syspath_prepend(tmp_path)
    for K in (1, 222):
        (tmp_path / "own_settings.py").write_text(f"K = {K}")
        importlib.invalidate_caches()
        assert value(imports_late) == K
        del sys.modules["own_settings"]


def test_failures_and_interrupts_lose_no_other_point(tmp_path):
    with pytest.warns(RuntimeWarning, match="1 of 3 points failed"):
        table = isg.sweep(lambda x: 1 / x, {"x": [1, 0, 2]}, store=tmp_path)
    assert table.value.dropna().tolist() == [1, 0.5] and "ZeroDivisionError" in table.failure[1]
    assert len(list(tmp_path.iterdir())) == 2
    with pytest.raises(ZeroDivisionError):
        isg.sweep(lambda x: 1 / x, {"x": [0]})
    with pytest.raises(KeyboardInterrupt) as stop:
        isg.sweep(lambda x: x or signal.raise_signal(signal.SIGINT), {"x": [1, 0, 2]})
    assert stop.value.table.value.tolist() == [1]
    with pytest.warns(RuntimeWarning, match="not in the store"):
        assert isg.sweep(lambda x: {x}, {"x": [1]}, store=tmp_path).value[0] == {1}


@pytest.mark.parametrize(
    ("grid", "message"), [({"T": []}, "no points"), ({"beta": [1]}, "do not fit"), ([1], "no points")]
)
def test_bad_grids(grid, message):
    with pytest.raises(ValueError, match=message):
        isg.sweep(noise, grid)


def test_a_killed_worker_loses_nothing(client, tmp_path):
    def energy(T, seed):
        return isg.measure(isg.exact_samples(isg.square(3), T, 200, seed=seed)).energy

    def deadly(T, seed):
        if T == 4 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {"e": energy(T, seed), "threads": torch.get_num_threads()}

    grid = {"T": [-1, *range(2, 10)]}
    with pytest.warns(RuntimeWarning, match="1 of 9 points failed"):
        table = isg.sweep(deadly, grid, client, tmp_path / "store")[1:]
    assert (tmp_path / "killed").exists() and len(list((tmp_path / "store").iterdir())) == 8
    assert table.e.tolist() == isg.sweep(energy, {"T": range(2, 10)}).value.tolist() and set(table.threads) == {1}


def test_workers_take_different_gpus(client):
    def simulate_two_gpus():
        torch.cuda.device_count = lambda: 2
        torch.cuda.set_device = lambda index: os.environ.update(SIMULATED_GPU=str(index))

    def where(repeat):
        time.sleep(0.1)
        return {"process": os.getpid(), "gpu": os.environ["SIMULATED_GPU"]}

    client.wait_for_workers(2)
    client.run(simulate_two_gpus)
    placed = isg.sweep(where, {"repeat": range(12)}, client)[["process", "gpu"]].drop_duplicates()
    assert sorted(placed.gpu) == ["0", "1"] and placed.process.nunique() == 2
