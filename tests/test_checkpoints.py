"""A fit that is killed or interrupted loses nothing."""

import multiprocessing
import signal
import time
import warnings

import numpy as np
import pytest
import torch

import ising_nb as isg
from ising_nb.learning import training

HAM = isg.square(4, h=0.1)


def fit(kind, **options):
    options = {"steps": 300, "seed": 0} | options
    if kind == "van":
        return isg.VAN(HAM).fit(2.5, **options)
    if kind == "curve":
        return isg.VAN(HAM, "made").fit([4, 2.5], check=False, batch_size=64, **options | {"steps": 100})
    data = isg.exact_samples(HAM, [2.5, 4], 500, seed=0)
    if kind in ("cvae", "classifier"):
        return (isg.CVAE() if kind == "cvae" else isg.Classifier()).fit(data, **options)
    if kind == "separate":
        return torch.nn.ModuleList(isg.RBM(6).fit_each(data, **options))
    return isg.RBM(6 if kind == "dense" else None).fit(data, persistent=True, **options)


def assert_same(first, second):
    assert all(torch.equal(a, b) for a, b in zip(first.parameters(), second.parameters(), strict=True))
    assert getattr(first, "history", None) == getattr(second, "history", None)


def fit_until_killed(kind, path, threads, writing, written):
    """Write a checkpoint at every record, and announce each write."""
    torch.set_num_threads(threads)
    write = training.write_file

    def announced(*arguments, **parts):
        writing.release()
        write(*arguments, **parts)
        written.value = parts["checkpoint"]["done"]

    training._CHECKPOINT_SECONDS, training._WORK_PER_WRITE, training.write_file = 0, 0, announced
    fit(kind, steps=1000, checkpoint=path)


@pytest.mark.parametrize("kind", ["van", "dense"])
def test_ten_kills_at_random_moments(kind, tmp_path):
    path, rng, context = tmp_path / "run.h5", np.random.default_rng(0), multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["ising_nb", "h5py", "torch._dynamo", "pytest"])
    written = context.RawValue("q", 0)
    for _ in range(10):
        writing = context.Semaphore(0)
        child = context.Process(target=fit_until_killed, args=(kind, path, torch.get_num_threads(), writing, written))
        child.start()
        assert writing.acquire(timeout=300) and writing.acquire(timeout=300)
        time.sleep(rng.uniform(0, 0.06))  # a write and the steps before the next take about this long together
        child.kill()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        assert isg.load(path).history["step"][-1] >= written.value > 0
    assert_same(fit(kind, steps=1000, checkpoint=path), fit(kind, steps=1000))
    assert list(tmp_path.iterdir()) == [path]


def interrupt_at(monkeypatch, record):
    add = isg.History.add

    def add_then_interrupt(history, **row):
        add(history, **row)
        if len(history) == record:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(isg.History, "add", add_then_interrupt)


@pytest.mark.parametrize("kind", ["van", "curve", "local", "separate", "cvae", "classifier"])
def test_an_interrupted_fit_resumes_exactly(kind, tmp_path, monkeypatch):
    unbroken = fit(kind)
    interrupt_at(monkeypatch, 12)
    with pytest.raises(KeyboardInterrupt):
        fit(kind, checkpoint=tmp_path / "run.h5")
    for _ in range(2):  # the second finds the work done
        assert_same(fit(kind, checkpoint=tmp_path / "run.h5"), unbroken)


@pytest.mark.parametrize("kind", ["van", "dense"])
def test_an_interrupt_leaves_a_usable_model(kind, monkeypatch):
    interrupt_at(monkeypatch, 20)
    with pytest.raises(KeyboardInterrupt) as stop:
        fit(kind)
    assert np.isfinite(isg.measure(stop.value.model.sample(500, seed=0)).energy.value).all()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_an_unseeded_fit_resumes_with_its_own_seed(tmp_path, monkeypatch):
    interrupt_at(monkeypatch, 5)
    with pytest.raises(KeyboardInterrupt):
        fit("dense", seed=None, checkpoint=tmp_path / "run.h5")
    resumed = fit("dense", seed=None, checkpoint=tmp_path / "run.h5")
    monkeypatch.undo()
    assert_same(resumed, fit("dense", seed=resumed.settings["seed"]))


def test_other_settings_and_other_files_are_refused_and_kept(tmp_path):
    path, data = tmp_path / "run.h5", isg.exact_samples(HAM, 3, 200, seed=0)
    rbm = isg.RBM(4).fit(data, steps=5, seed=0, checkpoint=path)
    before, weight = path.read_bytes(), rbm.weight.clone()
    for cause, call in {
        "steps": lambda: rbm.fit(data, steps=6, seed=0, checkpoint=path),
        "seed": lambda: rbm.fit(data, steps=5, seed=1, checkpoint=path),
        "hidden": lambda: isg.RBM(5).fit(data, steps=5, seed=0, checkpoint=path),
        "data": lambda: rbm.fit(isg.exact_samples(HAM, 3, 200, seed=1), steps=5, seed=0, checkpoint=path),
        "model": lambda: isg.VAN(HAM).fit(3, steps=5, seed=0, checkpoint=path),
    }.items():
        with pytest.raises(ValueError, match=f"differs in .*{cause}"):
            call()
    assert path.read_bytes() == before and torch.equal(rbm.weight, weight)
    isg.save(data, path)
    with pytest.raises(ValueError, match="not a checkpoint"):
        rbm.fit(data, steps=5, checkpoint=path)


def test_a_disk_that_fills_during_training_does_not_end_the_fit(tmp_path, monkeypatch):
    write, calls = training.write_file, []

    def fails_after_the_first(*arguments, **parts):
        calls.append(None)
        if len(calls) > 1:
            raise OSError("No space left on device")
        write(*arguments, **parts)

    monkeypatch.setattr(training, "write_file", fails_after_the_first)
    with warnings.catch_warnings(record=True, action="always") as caught:
        finished = fit("dense", checkpoint=tmp_path / "run.h5")
    assert "No space left" in str(caught[0].message)
    assert_same(finished, fit("dense"))


@pytest.mark.parametrize(("record", "learned"), [(5, []), (15, [4])])
def test_an_interrupted_van_knows_which_temperatures_it_learned(record, learned, monkeypatch):
    interrupt_at(monkeypatch, record)
    with pytest.raises(KeyboardInterrupt) as stop:
        isg.VAN(HAM).fit([2, 3, 4], steps=100, seed=0)
    for T in {2, 3, 4} - set(learned):
        with pytest.raises(isg.ConvergenceError, match="interrupted"):
            stop.value.model.variational(T=T)
    assert all(isg.exact_kl(stop.value.model, HAM, T) < 0.01 for T in learned)


@pytest.mark.parametrize("model", [isg.RBM, isg.CVAE])
def test_a_fit_that_stops_early_resumes_exactly(model, tmp_path, monkeypatch):
    rows, path = isg.monte_carlo(isg.sk(60, seed=0, h=0.3), 1.5, 150, seed=0).spins, tmp_path / "run.h5"
    monkeypatch.setattr("ising_nb.rbm.model_selection.trial_steps", lambda n: 100)
    whole = model().fit(rows, seed=0)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        interrupt_at(patched, 5)
        model().fit(rows, seed=0, checkpoint=path)
    for _ in range(2):  # the second finds it finished
        assert all(map(torch.equal, model().fit(rows, seed=0, checkpoint=path).parameters(), whole.parameters()))
    assert whole.history["step"][-1] < whole.settings["steps"]
