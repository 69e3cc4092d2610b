"""The paths that a GPU takes, run on the CPU: they must be right, and fit to record as a CUDA graph."""

import numpy as np
import pytest
import torch
from helpers import assert_agrees
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

import ising_nb as isg
from ising_nb import classifier, contrastive, natural_gradient
from ising_nb.frontier_net import FrontierNet
from ising_nb.gibbs import Gibbs
from ising_nb.replays import Optimiser, Replayed
from ising_nb.tensor_chains import TensorChains

DATA = isg.exact_samples(isg.square(4), [2, 4], 500, seed=0)


class NoHostTraffic(TorchDispatchMode):
    """Fails on reading a value, on a shape that depends on values, and on making a tensor from an array."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        name = operation.__name__.partition(".")[0]
        masked = name.startswith("index") and isinstance(arguments[1], list | tuple)
        assert not (masked and any(each is not None and each.dtype == torch.bool for each in arguments[1])), name
        assert name not in ("_local_scalar_dense", "nonzero", "masked_select", "is_nonzero"), name
        assert name != "lift_fresh" or arguments[0].ndim == 0, name
        return operation(*arguments, **options or {})


@pytest.fixture
def like_a_gpu(monkeypatch):
    """Use the torch paths, and watch the second call of each replayed function."""
    watched, step = [], Optimiser.step

    def call(self):
        self.calls += 1
        if self.calls != 2:
            return self.function()
        watched.append(self)
        with NoHostTraffic():
            return self.function()

    def unwatched_step(self, gradients):  # torch's optimisers read their rate on a CPU only
        with _disable_current_modes():
            step(self, gradients)

    monkeypatch.setattr(Replayed, "__call__", call)
    monkeypatch.setattr(Optimiser, "step", unwatched_step)
    monkeypatch.setattr(FrontierNet, "fill", FrontierNet.fill_by_torch)
    monkeypatch.setattr(natural_gradient, "KernelScores", natural_gradient.Scores)
    monkeypatch.setattr(FrontierNet, "log_prob", FrontierNet.log_prob_by_torch)
    monkeypatch.setattr(classifier, "_sums_by_kernel", classifier._sums_by_torch)
    monkeypatch.setattr(contrastive, "fastest_gibbs", Gibbs)
    # A dense energy is all torch, as any energy is on a GPU.
    monkeypatch.setattr(isg.Hamiltonian, "energy_on", lambda ham, device: dense_energy(ham))
    yield
    assert watched


def dense_energy(ham):
    J, h = torch.tensor(ham.J.toarray()), torch.tensor(ham.h)
    return lambda spins: -((spins.double() @ J / 2 + h) * spins).sum(1)


@pytest.mark.parametrize(
    "fit",
    [
        lambda **options: isg.VAN(isg.triangular(4, J=-1)).fit(0.2, check=False, **options),
        lambda **options: isg.VAN(isg.square(4), "made", residual=True).fit(2, check=False, **options),
        lambda **options: isg.VAN(isg.square(4), "pixelcnn", 4, kernel=3).fit(2, check=False, **options),
        lambda **options: isg.RBM().fit(DATA, **options),
        lambda **options: isg.RBM(8).fit_each(DATA, persistent=True, l1=1e-4, **options),
        lambda **options: isg.CVAE().fit(DATA, **options),
        lambda **options: isg.CVAE("convolutional", regularised=True).fit(DATA, **options),
        lambda **options: isg.Classifier().fit(DATA, **options),
        lambda **options: isg.Classifier("convolutional").fit(DATA, **options),
    ],
)
def test_a_training_step_stays_on_its_device(like_a_gpu, fit):
    fit(steps=3, seed=0, device="cpu")


def test_a_sweep_stays_on_its_device(like_a_gpu):
    TensorChains(isg.chain(200), [1.0], 32, "metropolis", np.random.default_rng(0), torch.device("cpu")).advance(2)


def test_the_torch_path_trains_shared_weights(like_a_gpu):
    ham = isg.square((8, 12))
    samples = isg.VAN(ham).fit(beta=0.4, steps=240, batch_size=512, seed=0, device="cpu").sample(10_000, seed=0)
    assert samples.ess > 0.9
    assert_agrees(isg.measure(samples).free_energy, isg.exact(ham, beta=0.4).free_energy)


def test_the_watcher_can_fail():
    with pytest.raises(AssertionError), NoHostTraffic():
        torch.ones(2).sum().item()
