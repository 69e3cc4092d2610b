"""The paths that a GPU takes, run on a fake one: they must be right, keep to their device, and replay as graphs."""

import gc
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from fake_gpu import Graph, fake_gpu
from helpers import assert_agrees

import ising_nb as isg
from ising_nb.core import cuda_graphs
from ising_nb.learning.validation import Validation
from ising_nb.mcmc import triton_chains
from ising_nb.van.growth import Growth
from ising_nb.van.model import _training_device

DATA = isg.exact_samples(isg.square(4), [2, 4], 500, seed=0)
GLASS = isg.edwards_anderson((3, 4), seed=0, h=0.2)
FITS = {
    "frontier": lambda **options: isg.VAN(isg.triangular(4, J=-1)).fit([2, 0.2], check=False, **options),
    "range": lambda **options: isg.VAN(DATA.ham).fit(T_range=(2, 4), check=False, **options),
    "tied": lambda **options: isg.VAN(isg.square((8, 10), h=0.1), hidden=3).fit(2, check=False, **options),
    "cavity": lambda **options: isg.VAN(isg.sk(101, seed=0), hidden=1).fit(2, check=False, batch_size=32, **options),
    "made": lambda **options: isg.VAN(DATA.ham, "made", residual=True).fit(2, check=False, batch_size=50, **options),
    "pixelcnn": lambda **options: isg.VAN(DATA.ham, "pixelcnn", 4, kernel=3).fit(
        2, check=False, batch_size=50, **options
    ),
    "local RBM": lambda **options: isg.RBM().fit(DATA, **options),
    "dense RBM": lambda **options: isg.RBM(8).fit(DATA.at(4), plain=True, optimizer="sgd", **options),
    "weighted RBM": lambda **options: isg.RBM().fit(isg.Samples(DATA.spins, T=DATA.T), **options),
    "RBM stack": lambda **options: isg.RBM(8).fit_each(DATA, persistent=True, l1=1e-4, **options)[1],
    "local cVAE": lambda **options: isg.CVAE().fit(DATA, **options),
    "dense cVAE": lambda **options: isg.CVAE("dense").fit(DATA, **options),
    "convolutional cVAE": lambda **options: isg.CVAE("convolutional", regularised=True).fit(DATA, **options),
    "classifier": lambda **options: isg.Classifier().fit(DATA, **options),
    "convolutional classifier": lambda **options: isg.Classifier("convolutional").fit(DATA, **options),
}


@pytest.fixture(autouse=True)
def gpu(monkeypatch):
    monkeypatch.setattr(cuda_graphs, "_recording_failed", threading.Event())
    with fake_gpu():
        yield


def use(model):
    """What a user does next, which must all come back to the CPU."""
    if isinstance(model, isg.Classifier):
        return [model.confusion(DATA).accuracy.value]
    part = DATA.at(float(model.temperatures.T.flat[0]))
    found = [model.sample(64, part.T, seed=0).spins]
    if found[0].shape[1] != part.n_spins:
        return [model.log_prob(found[0])]
    if isinstance(model, isg.CVAE):
        found += [model.encode(part), model.elbo(part).bound.value, model.log_prob_bound(part, draws=2)]
    else:
        found += [model.log_prob(part, part.T), isg.pseudo_log_likelihood(model, part).value]
    return found if isinstance(model, isg.VAN) else [*found, isg.reconstruction_error(model, part).value]


@pytest.mark.parametrize("name", FITS)
def test_a_replayed_fit_equals_an_eager_one_and_resumes(name, monkeypatch, tmp_path):
    options, before = {"steps": 8, "seed": 0, "device": "cuda"}, Graph.replays
    global_state = torch.get_rng_state()  # on the fake, this stands for CUDA's global generator too
    replayed, add = FITS[name](**options), isg.History.add

    def interrupted(history, **row):
        add(history, **row)
        if row["step"] == 3:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt, match="after step 3"):
        patched.setattr(isg.History, "add", interrupted)
        FITS[name](checkpoint=tmp_path / "fit.h5", **options)
    resumed = FITS[name](checkpoint=tmp_path / "fit.h5", **options)
    assert Graph.replays > before and replayed.device.type == "cuda"
    monkeypatch.setattr(cuda_graphs, "_REHEARSALS", 10**9)
    eager = FITS[name](**options)
    for other in (eager, resumed):
        assert all(map(torch.equal, replayed.parameters(), other.parameters()))
    assert all(np.isfinite(np.asarray(each)).all() for each in use(replayed))
    assert isg.load(tmp_path / "fit.h5").device.type == "cpu"
    assert torch.equal(global_state, torch.get_rng_state())


@pytest.mark.parametrize("name", ["frontier", "made", "RBM stack", "local cVAE"])
def test_a_fit_goes_on_after_a_failed_recording(name, monkeypatch):
    options = {"steps": 8, "seed": 0, "device": "cuda"}
    replayed, before = FITS[name](**options), Graph.replays
    monkeypatch.setattr(Graph, "fails_after", 40)
    with pytest.warns(RuntimeWarning, match="without CUDA graphs"):
        failed = FITS[name](**options)
    assert all(map(torch.equal, replayed.parameters(), failed.parameters()))
    assert Graph.replays == before and gc.isenabled()


def test_threads_record_in_turn():
    def count_to_six(_):
        total = torch.zeros(())
        step = cuda_graphs.Replayed(lambda: time.sleep(0.05) or total.add_(1), torch.Generator("cuda"))
        return [step().item() for _ in range(6)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_to_six, range(4))) == [[1, 2, 3, 4, 5, 6]] * 4


def test_a_card_that_torch_has_no_kernels_for(monkeypatch):
    def ones(*shape, real=torch.ones, **options):
        if str(options.get("device")).startswith("cuda"):
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for it.")
        return real(*shape, **options)

    monkeypatch.setattr(torch, "ones", ones)
    assert isg.Classifier().fit(DATA, steps=2).device.type == "cpu"
    with pytest.raises(ValueError, match=r"cannot run on that card .*no kernel image.*Leave device out"):
        isg.Classifier().fit(DATA, steps=2, device="cuda")


def test_the_memory_limit_of_a_van_is_that_of_its_device():
    van = isg.VAN(isg.sk(100, seed=0), hidden=24)
    assert _training_device(van.ham, van.net, None).type == "cuda"
    with pytest.raises(ValueError, match="would take 5 GB; the limit is 4 GB"):
        van.fit(2, device="cpu")
    with fake_gpu(gigabytes=2):
        smaller = isg.VAN(isg.sk(100, seed=0), hidden=11)
        assert _training_device(smaller.ham, smaller.net, None).type == "cpu"
        with pytest.raises(ValueError, match="the limit is 4 GB"):
            isg.VAN(van.ham, hidden=24)


class LooksBack(torch.nn.Conv2d):
    def forward(self, spins):
        earlier = torch.nn.functional.pad(spins, (2, -1))[:, None, None]
        return super().forward(earlier)[:, 0, 0]


def test_a_van_never_convolves_in_tf32(monkeypatch):
    precisions, convolve = set(), torch.nn.functional.conv2d

    def noted(*arguments):
        precisions.add(torch.backends.cudnn.conv.fp32_precision)
        return convolve(*arguments)

    monkeypatch.setattr(torch.nn.functional, "conv2d", noted)
    use(isg.VAN(DATA.ham, LooksBack(1, 1, (1, 2))).fit(2, steps=2, check=False, seed=0, device="cuda"))
    assert precisions == {"ieee"} and torch.backends.cudnn.conv.fp32_precision == "tf32"


@pytest.mark.parametrize(
    ("ham", "method"),
    [
        (isg.edwards_anderson((3, 50), seed=0, h=0.1, periodic=False), "heatbath"),
        (GLASS, "tempering"),
        (GLASS, "population"),
        (isg.Hamiltonian.from_function(lambda s: -(s * s.roll(1, 1) * s.roll(2, 1)).sum(1), 7), "auto"),
    ],
)
def test_chains(ham, method):
    samples = isg.monte_carlo(ham, 3, 2000, method, seed=0, device="cuda")
    assert_agrees(isg.measure(samples).energy, isg.exact(ham, 3, device="cpu").energy)


def test_chains_go_on_where_triton_cannot_launch():
    triton_chains._triton_works.cache_clear()
    with pytest.warns(RuntimeWarning, match="without Triton"):
        samples = isg.monte_carlo(DATA.ham, 3, 2000, seed=0, device="cuda")
    triton_chains._triton_works.cache_clear()
    assert_agrees(isg.measure(samples).energy, isg.exact(DATA.ham, 3).energy)


def test_enumeration():
    on_gpu, on_cpu = (isg.exact_moments(GLASS, 1, device=device).correlations for device in ("cuda", "cpu"))
    assert np.allclose(on_gpu, on_cpu)


def test_an_exact_machine():
    ham = isg.square(5)
    rbm, truth = isg.RBM.from_hamiltonian(ham, 3).to("cuda"), isg.exact(ham, 3, method="closed_form")
    assert_agrees(isg.measure(rbm.sample(2000, seed=0)).energy, truth.energy)
    assert_agrees(isg.RBM.from_hamiltonian(isg.chain(40), 3).to("cuda").log_z(), 40 * np.log(2 * np.cosh(1 / 3)))


def test_pseudolikelihood():
    found = (isg.infer_couplings(DATA.at(4), method="pseudolikelihood", device=device) for device in ("cuda", "cpu"))
    assert np.allclose(*(each.J.toarray() for each in found), atol=1e-3)


def test_shared_weights_learn_by_default_on_the_gpu():
    ham = isg.square((8, 12))
    van = isg.VAN(ham).fit(beta=0.4, steps=240, batch_size=512, seed=0)
    samples = van.sample(10_000, seed=0)
    assert van.device.type == "cuda" and samples.ess > 0.9
    assert_agrees(isg.measure(samples).free_energy, isg.exact(ham, beta=0.4).free_energy)


def test_a_network_grows_on_the_gpu(monkeypatch):
    monkeypatch.setattr("ising_nb.van.model.can_halve", lambda ham, *_: ham.n > 128)
    inherit, kept = Growth.inherit, []
    monkeypatch.setattr(Growth, "inherit", lambda *x: (inherit(*x), kept.extend([x[0], x[0].net.weights.clone()])))
    van = isg.VAN(isg.square((16, 32)), hidden=3).fit(beta=0.3, steps=5, batch_size=64, check=False, seed=0)
    growth, inherited = kept
    changed = np.flatnonzero((van.net.weights != inherited).any(1).cpu())
    assert van.device.type == growth.smaller.weights.device.type == "cuda"
    assert len(growth.unsettled) / 2 < len(changed) and set(changed) <= set(growth.unsettled)


@pytest.mark.parametrize(
    "fault",
    [
        lambda x: x + torch.ones(2),
        lambda x: x.numpy(),
        lambda x: torch.ones(2)[x.long()],
        lambda x: x.normal_(generator=torch.Generator()),
    ],
)
def test_the_fake_catches_misplaced_tensors(fault):
    with pytest.raises(AssertionError):
        fault(torch.ones(2, device="cuda"))


def test_the_fake_graph_refuses_reads_and_keeps_stale_values():
    x, rate = torch.zeros(2, device="cuda"), 1
    with pytest.raises(AssertionError), Graph():
        x.sum().item()
    with Graph() as graph:
        x += rate
    rate = 5
    graph.replay(), graph.replay()
    assert x.tolist() == [2, 2]


@pytest.mark.filterwarnings("ignore:The .* has not learned")
@pytest.mark.parametrize("name", ["weighted RBM", "local cVAE", "classifier"])
def test_held_out_rows_are_scored_on_the_device(name, monkeypatch):
    monkeypatch.setattr(Validation, "overfitted", True)  # stop at the first score
    for constant, value in {"trial_steps": lambda n: 5, "_MOST_TRIALS": 3, "_POLISH_STEPS": 5}.items():
        monkeypatch.setattr(f"ising_nb.rbm.model_selection.{constant}", value)
    model = FITS[name](seed=0, device="cuda")
    assert model.device.type == "cuda" and np.isfinite(model.history["gain_on_held_out"]).any()
