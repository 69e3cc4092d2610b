"""The VAN against enumeration, and its guard against lost valleys."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from helpers import assert_agrees, assert_follows, brute_force, wu_sk20
from scipy import special

import ising_nb as isg
from ising_nb.physics.spins import all_states
from ising_nb.van import model, natural_gradient


def test_published_sk_instance():
    ham = wu_sk20()
    states = isg.all_states(20)
    log_q = isg.VAN(ham).fit(beta=1, seed=0).log_prob(states).numpy()
    assert np.exp(log_q).sum() == pytest.approx(1, abs=1e-6)
    assert 0 < 1 - np.exp(log_q) @ (ham.energy(states) + log_q) / 20 / isg.exact(ham, 1).free_energy.value < 6e-6


def test_fields_offsets_and_isolated_spins():
    J = np.pad(isg.sk(6, seed=0).J.toarray(), (0, 2))
    ham = isg.Hamiltonian(1000 * J, h=1000 * np.linspace(-0.4, 0.5, 8), offset=7e5)
    van, (states, _, p) = isg.VAN(ham).fit(T=800, seed=0), brute_force(ham, 800)
    assert isg.exact_kl(van, ham, 800) < 1e-4
    assert_follows(van.sample(100_000, seed=0).spins, van.log_prob(states).exp().numpy())
    assert p @ (np.log(p) - van.log_prob(states).numpy()) == pytest.approx(isg.exact_kl(van, ham, 800))


def test_raw_averages_are_a_bound_and_reweighted_ones_are_right():
    van = isg.VAN(isg.square(16)).fit(beta=0.44, steps=200, seed=0)
    assert van.variational(20_000, seed=0).free_energy.sigmas_from(-2.11636406) > 4
    measured = isg.measure(van.sample(20_000, seed=1)).known()
    for name, truth in isg.exact(isg.square(16), beta=0.44).known().items():
        assert_agrees(measured[name], truth)


def test_all_42_ground_states_are_kept():
    ham, states = isg.triangular(4, J=-1), isg.all_states(16)
    q = isg.VAN(ham).fit(beta=5, seed=0).log_prob(states[ham.energy(states) == -16]).exp().numpy()
    assert q == pytest.approx(np.full(42, 1 / 42), rel=0.02)


def collapse(van):
    """Force the first spin up, and with it the whole of a cold magnet."""
    van.net.first_layer[van.net.groups[0], -1, 0] = 30


def test_a_collapsed_network_is_detected():
    ham = isg.square(4, h=0.03)
    van = isg.VAN(ham).fit(T=1, seed=0)
    collapse(van)
    states, _, p = brute_force(ham, 1)
    assert van.sample(5000, seed=0).ess > 0.99
    assert_agrees(van.lost_probability(seed=0), p[states[:, van.net.order[0]] < 0].sum())


def test_a_fit_that_loses_a_valley_retries_and_then_fails(monkeypatch):
    step = model._Fit.step
    monkeypatch.setattr(natural_gradient, "_STEPS", 100)
    monkeypatch.setattr(model._Fit, "step", lambda self, index: (step(self, index), collapse(self.van)))
    van = isg.VAN(isg.square(4, h=0.03))
    with pytest.raises(isg.ConvergenceError, match="misses states"):
        van.fit(T=1, seed=0)
    assert van.history["step"][-1] == 400
    with pytest.warns(isg.ReliabilityWarning, match="misses states"):
        van.fit(T=1, steps=100, seed=0)


@pytest.mark.parametrize(("losses", "steps"), [([0.01, 0], 150), ([0.01, 0.01, 0], 450), ([0.2, 0.01, 0], 450)])
def test_a_small_loss_is_trained_away_before_any_restart(monkeypatch, losses, steps):
    reports = iter(losses)
    monkeypatch.setattr(natural_gradient, "_STEPS", 100)
    monkeypatch.setattr(isg.VAN, "lost_probability", lambda *_, **__: isg.Estimate(next(reports), 1e-4))
    van = isg.VAN(isg.square(3)).fit(T=3, seed=0)
    assert van.history["step"][-1] == steps and van.history["beta"][-1] == 1 / 3
    assert isg.exact_kl(van, van.ham, 3) < 0.01


def test_infinite_temperature():
    van = isg.VAN(isg.square(3)).fit(beta=0, steps=200, seed=0)
    assert van.variational(5000, seed=0).entropy.value == pytest.approx(np.log(2), abs=1e-4)


@pytest.mark.parametrize(
    "ham", [isg.square((8, 12), J=-1), isg.square((6, 13), h=0.05, periodic=False), isg.triangular((7, 12), J=0.6)]
)
def test_shared_weights_on_awkward_lattices(ham):
    van = isg.VAN(ham).fit(beta=0.35, steps=300, seed=0)
    samples = van.sample(20_000, seed=0)
    assert len(van.net.weights) < ham.n and samples.ess > 0.97
    assert np.allclose(van.log_prob(samples), samples.log_prob, atol=1e-4)
    for name, truth in isg.exact(ham, beta=0.35).known().items():
        assert_agrees(getattr(isg.measure(samples), name), truth)


def test_uneven_weights_give_no_finite_error():
    van = isg.VAN(isg.square(12)).fit(beta=0.44, steps=2, seed=0, check=False)
    with pytest.warns(isg.ReliabilityWarning, match="Reweighting failed"):
        assert np.isinf(isg.measure(van.sample(5000, seed=0)).energy.error)
    with pytest.raises(isg.ConvergenceError, match="would stick"):
        van.mcmc(5000, seed=0)


def test_neural_chains_correct_a_poor_network():
    ham = isg.sk(6, seed=0, h=0.3)
    van, p = isg.VAN(ham, "one_layer").fit(T=1, steps=100, seed=0, check=False), brute_force(ham, 1)[2]
    assert isg.exact_kl(van, ham, 1) > 0.1
    assert_follows(van.mcmc(320_000, seed=0).spins.reshape(-1, 20, 32, 6)[:, 0].reshape(-1, 6), p)


def test_a_list_of_temperatures_must_be_chosen_from():
    van = isg.VAN(isg.chain(4)).fit([3, 1], steps=100, seed=0)
    assert van.sample(5).T.tolist() == [3, 1] and van.sample(5, T=1).T == 1
    with pytest.raises(ValueError, match="Choose one with T="):
        van.log_prob(np.ones(4))
    with pytest.raises(ValueError, match="expected exactly one of"):
        van.sample(5, T=2)


@pytest.mark.parametrize("size", [1, 2])
def test_systems_with_nothing_to_learn(size):
    ham = isg.chain(size, h=0.3, periodic=False)
    assert isg.exact_kl(isg.VAN(ham).fit(1, steps=200, seed=0), ham, 1) < 1e-5


def test_frozen_weights_of_your_own_network_stay_frozen():
    class Shifted(torch.nn.Linear):
        def forward(self, spins):
            return spins @ self.weight.tril(-1).T + self.bias

    net = Shifted(4, 4)
    net.bias.requires_grad_(False)
    trained = isg.VAN(isg.chain(4, h=0.3), net).fit(1, steps=5, check=False, device="cpu").net.module
    assert torch.equal(trained.bias, net.bias) and not torch.equal(trained.weight, net.weight)


def test_a_narrow_glass_is_checked_without_a_markov_chain(monkeypatch):
    monkeypatch.setattr("ising_nb.van.lost_valleys.monte_carlo", None)
    van = isg.VAN(isg.edwards_anderson((16, 16), seed=0, periodic=False)).fit(0.3, steps=2, check=False, seed=0)
    assert van.lost_probability(seed=0).value > 0.5


@pytest.mark.parametrize("shape", [(8, 8), (8, 9), (15, 17), (16, 17)])
def test_both_sides_of_each_change_in_the_wiring(shape):
    ham = isg.square(shape)
    samples = isg.VAN(ham).fit(2.27, steps=300, seed=0).sample(seed=0)
    assert samples.ess > 0.9
    assert_agrees(isg.measure(samples).free_energy, isg.exact(ham, 2.27).free_energy)


def test_temperatures_can_be_sampled_side_by_side():
    van = isg.VAN(isg.chain(8), "made").fit([1, 3], steps=20, check=False, batch_size=50, seed=0)
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda T: van.sample(2000, T, seed=0).log_prob, [1, 3] * 10))
    assert np.array_equal(together, [van.sample(2000, T, seed=0).log_prob for T in (1, 3)] * 10)


def test_a_network_that_trains_in_half_precision_answers_in_full():
    van = isg.VAN(isg.square(3), "pixelcnn").fit(3, steps=5, batch_size=32, check=False, seed=0)
    samples = van.sample(200, seed=0)
    assert van.log_prob(all_states(9)).exp().sum().item() == pytest.approx(1, abs=1e-5)
    assert samples.log_prob == pytest.approx(van.log_prob(samples).numpy(), abs=1e-5)


@pytest.mark.parametrize("ham", [isg.square(3), isg.sk(8, seed=3, h=np.linspace(-0.5, 0.4, 8))])
def test_a_range_is_right_at_temperatures_chosen_afterwards(ham, tmp_path):
    van = isg.VAN(ham).fit(T_range=(4, 0.8), steps=400, seed=0)
    isg.save(van, tmp_path / "van.h5")
    loaded, states = isg.load(tmp_path / "van.h5"), isg.all_states(ham.n)
    for T in [0.8, 4, *np.random.default_rng(0).uniform(0.8, 4, 6)]:
        log_q = van.log_prob(states, T).numpy()
        assert np.exp(log_q) @ (log_q - np.log(brute_force(ham, T)[2])) < 2e-3
        assert np.array_equal(loaded.log_prob(states, T), log_q)
    assert_agrees(isg.measure(van.mcmc(20_000, 1.234, seed=0)).energy, isg.exact(ham, 1.234).energy)


def test_a_range_works_with_a_published_network():
    ham = isg.chain(5, h=0.2)
    van = isg.VAN(ham, "made").fit(beta_range=(0, 0.6), steps=300, rate=0.01, batch_size=200, seed=0)
    assert all(isg.exact_kl(van, ham, T) < 0.02 for T in (1.7, 3, 50))


def test_a_range_refuses_what_it_has_not_learned():
    van = isg.VAN(isg.chain(4)).fit(T_range=(1, 3), steps=8, check=False, seed=0)
    with pytest.raises(ValueError, match="every T from 1 to 3"):
        van.sample(5)
    with pytest.raises(ValueError, match="fit a wider T_range"):
        van.variational(5, T=[2, 3.01])
    with pytest.raises(ValueError, match="Both a temperature and a range"):
        van.fit(2, T_range=(1, 3))
    assert van.sample(5, T=[1, 2.2, 3]).T.tolist() == [1, 2.2, 3]
    assert van.fit(2, steps=8, check=False).sample(5).T == 2 and "knots.rows" not in van.state_dict()


@pytest.mark.parametrize("stop", [30, 90])  # in the first cooling, and while β wanders
def test_an_interrupted_range_resumes_to_the_same_model(stop, tmp_path, monkeypatch):
    ham, step = isg.sk(6, seed=0), model._RangeFit.step
    options = {"T_range": (0.7, 3), "steps": 48, "check": False, "seed": 0}
    whole = isg.VAN(ham).fit(**options)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt) as stopped:
        patched.setattr(model._RangeFit, "step", lambda *x: (step(*x), x[1] == stop and signal.raise_signal(2)))
        isg.VAN(ham).fit(**options, checkpoint=tmp_path / "fit.h5")
    with pytest.raises(isg.ConvergenceError, match="interrupted") if stop == 30 else nullcontext():
        stopped.value.model.sample(5, T=0.7)
    resumed = isg.VAN(ham).fit(**options, checkpoint=tmp_path / "fit.h5")
    assert torch.equal(resumed.knots.rows, whole.knots.rows)


def test_tied_derivatives_agree_between_torch_and_the_kernels():
    net, generator = isg.VAN(isg.square((8, 16), h=0.1)).net, torch.Generator().manual_seed(0)
    net.restart(generator)
    net.second_layer.mul_(5)
    net.fill_by_torch(drawn := net.room_for(512), generator)
    advantage, alone = torch.randn(512, generator=generator), [len(net.members[k]) == 1 for k in net.learned]
    by_torch, by_kernels = (
        (method.by_parameter(method.gradient(drawn, advantage)), method.fisher(drawn, slice(None))[alone])
        for method in (natural_gradient.Scores(net), natural_gradient.KernelScores(net))
    )
    assert any(alone) and all(torch.allclose(*pair, atol=1e-3) for pair in zip(by_torch, by_kernels, strict=True))


@pytest.mark.parametrize("ham", [isg.square(16), isg.square((9, 11), h=1, periodic=False), isg.cubic((4, 5, 6))])
def test_every_slot_that_the_kernels_read_has_a_parameter(ham):
    net = isg.VAN(ham).net
    in_use = net.tables[2][:, None] > np.arange(net.width)
    assert np.array_equal(in_use, net.ties.free_of[net.groups, : net.width] >= 0)


@pytest.mark.parametrize("ham", [isg.square(16, h=0.1), isg.sk(110, seed=0, h=0.1)])
def test_tied_and_cavity_networks_come_back_and_train_alike(ham, tmp_path):
    options = {"T": 3, "steps": 4, "check": False, "seed": 0}
    isg.save(van := isg.VAN(ham).fit(**options), tmp_path / "van.h5")
    loaded, spins = isg.load(tmp_path / "van.h5"), van.sample(40, seed=0).spins
    assert torch.equal(loaded.log_prob(spins), van.log_prob(spins))
    assert torch.equal(loaded.fit(**options).log_prob(spins), van.log_prob(spins))


@pytest.mark.parametrize(("n", "J"), [(100, 1), (101, 1), (140, -3)])
def test_dense_couplings_on_both_sides_of_the_cavity_network(n, J):
    ham, beta, up = isg.Hamiltonian(J / n * (1 - np.eye(n)), h=0.01), 1.1, np.arange(n + 1)
    energies = -J / n * ((2 * up - n) ** 2 - n) / 2 - 0.01 * (2 * up - n)  # all states with as many spins up are alike
    log_Z = special.logsumexp(np.log(special.comb(n, up)) - beta * energies)
    samples = isg.VAN(ham, hidden=1).fit(beta=beta, steps=200, batch_size=1024, seed=0).sample(seed=0)
    assert samples.ess > 0.8
    assert_agrees(isg.measure(samples).free_energy, -log_Z / beta / n)


def test_the_exact_free_energy_judges_where_monte_carlo_fails(monkeypatch):
    def fail(*_):
        raise isg.ConvergenceError

    monkeypatch.setattr(model, "true_samples", fail)
    ham = isg.square(4, h=0.03)
    van, (states, _, p) = isg.VAN(ham).fit(T=1, steps=400, seed=0), brute_force(ham, 1)
    assert_agrees(van.lost_probability(seed=0), 0)
    collapse(van)
    assert_agrees(van.lost_probability(seed=0), p[states[:, van.net.order[0]] < 0].sum())


@pytest.fixture
def early_growth(monkeypatch):
    monkeypatch.setattr(model, "can_halve", lambda ham, *_: ham.n > 128)


@pytest.mark.usefixtures("early_growth")
def test_a_grown_network_is_right_at_each_temperature():
    ham, betas = isg.square((16, 32), J=-1), [0.6, 0.35]
    samples = isg.VAN(ham).fit(beta=betas, steps=80, batch_size=512, check=False, seed=0).sample(10_000, seed=0)
    assert samples.ess.min() > 0.9
    for name in ("free_energy", "energy", "specific_heat"):
        assert_agrees(getattr(isg.measure(samples), name), getattr(isg.exact(ham, beta=betas), name))


@pytest.mark.usefixtures("early_growth")
@pytest.mark.parametrize("spins", [128, 512])  # interrupted on the smaller lattice, or on the whole
def test_an_interrupted_growth_resumes_to_the_same_model(spins, tmp_path, monkeypatch):
    ham, take = isg.square((16, 32), h=0.1), model._Fit.take
    options = {"T": 2.5, "steps": 3, "batch_size": 64, "check": False, "seed": 0}

    def interrupting(fit, leg):
        take(fit, leg)
        if fit.van.ham.n == spins and leg.step == 1:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt, match="after step 2") as stopped:
        patched.setattr(model._Fit, "take", interrupting)
        isg.VAN(ham, hidden=3).fit(**options, checkpoint=tmp_path / "fit.h5")
    resumed = isg.VAN(ham, hidden=3).fit(**options, checkpoint=tmp_path / "fit.h5")
    assert stopped.value.model.ham is ham
    assert torch.equal(resumed.net.weights, isg.VAN(ham, hidden=3).fit(**options).net.weights)


def test_which_lattices_are_grown():
    assert all(map(model.can_halve, [isg.square(96), isg.triangular((32, 160), h=0.1)]))
    others = isg.square(64), isg.square(80), isg.square(96, periodic=False), isg.edwards_anderson((96, 96), seed=0)
    assert not any(map(model.can_halve, others))
