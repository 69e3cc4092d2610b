"""The RBM against enumeration, and its defaults on data with and without symmetry."""

import signal

import numpy as np
import pytest
import torch
from helpers import assert_agrees, assert_follows, brute_force
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

import ising_nb as isg
from ising_nb.physics.spins import state_numbers
from ising_nb.rbm import missing_entries, model_selection
from ising_nb.rbm.bridge import reference_for
from ising_nb.rbm.missing_entries import anneal_gaps
from ising_nb.rbm.partition_function import annealed_log_z

COINS = np.random.default_rng(0).random((103, 6)) < 0.5


def random_machine(n, hidden, scale):
    rbm, generator = isg.RBM(hidden).fit(np.ones((2, n)), steps=1), torch.Generator().manual_seed(0)
    for parameter in rbm.parameters():
        parameter.normal_(0, scale, generator=generator)
    return rbm


def test_an_all_zero_machine_is_uniform_and_a_huge_bias_does_not_overflow():
    rbm = random_machine(6, 1, scale=0)
    assert rbm.log_prob(COINS) == pytest.approx(-6 * np.log(2))
    rbm.hidden_bias.fill_(1000).requires_grad_()
    rbm._machine(0).free_energy(torch.ones(1, 1, 6)).sum().backward()
    assert (rbm.free_energy(COINS[0]), rbm.hidden_bias.grad.item()) == (-1000, -1)


def test_energy_sums_to_the_free_energy():
    rbm, hidden = random_machine(6, 3, scale=1), isg.all_states(3)
    energies = rbm.energy(np.tile(COINS[0], (8, 1)), hidden)
    assert -torch.logsumexp(-energies, 0).item() == pytest.approx(rbm.free_energy(COINS[0]).item())
    assert np.allclose(torch.softmax(-energies, 0).numpy() @ (hidden > 0), rbm.hidden_probabilities(COINS[0]))


def test_both_encodings_give_the_same_model():
    first, second = (isg.RBM(4).fit(each, steps=30, seed=0) for each in (COINS.astype(int), np.where(COINS, 1, -1)))
    assert torch.equal(first.weight, second.weight)


def test_awkward_batches_and_a_constant_column():
    data = np.c_[COINS, np.ones(103)]
    rbm = isg.RBM(5).fit(data, steps=300, batch_size=50, persistent=True, chains=7, seed=0)
    assert np.isfinite(rbm.log_prob(data)).all()
    assert rbm.sample(2000, seed=0).spins[:, -1].mean() > 0.95


def test_samples_follow_the_weights_that_log_prob_uses():
    # Weights of very different sizes, which rounding to 8 bits would spoil.
    rbm = random_machine(8, 70, scale=0.2)
    rbm.weight[0, 0], rbm.hidden_bias[0] = 60, -200
    p = rbm.log_prob(isg.all_states(8)).exp().numpy()
    assert p.sum() == pytest.approx(1)
    assert_follows(rbm.sample(50_000, steps=30, seed=0).spins, p)
    first_site = isg.Estimate(rbm.sample(50_000, seed=0).spins[:, 0].mean(), np.sqrt(1.25 / 50_000))
    assert_agrees(first_site, p @ isg.all_states(8)[:, 0])


@given(st.integers(0, 10**6), st.floats(0.2, 5))
def test_the_exact_machine_of_any_hamiltonian(seed, T):
    rng = np.random.default_rng(seed)
    ham = isg.Hamiltonian(isg.sk(5, seed=seed).J, h=rng.normal(size=5), offset=rng.normal())
    rbm, (states, energies, p) = isg.RBM.from_hamiltonian(ham, T), brute_force(ham, T)
    assert rbm.log_prob(states).exp().numpy() == pytest.approx(p, abs=1e-5)
    assert rbm.log_z().value == pytest.approx(np.log(np.exp(-energies / T).sum()), abs=1e-4)


@pytest.mark.parametrize("T", [1.2, 2.5])
def test_the_sampler_at_full_size(T):
    ham = isg.square(32)
    samples = isg.RBM.from_hamiltonian(ham, T).sample(2000, seed=0)
    assert_agrees(isg.measure(samples).energy, isg.exact(ham, T).energy)
    assert_agrees(isg.Estimate((samples.spins.sum(1) > 0).mean(), 0.5 / np.sqrt(2000)), 0.5)


@pytest.mark.parametrize(("T", "method"), [(0.45, "metropolis"), (0.25, "tempering")])
def test_a_glassy_machine_is_tempered_when_it_must_be(T, method):
    ham = isg.edwards_anderson((4, 4), seed=0, h=0.2)
    samples = isg.RBM.from_hamiltonian(ham, T).sample(4000, seed=0)
    assert samples.diagnostics["method"] == method
    assert_agrees(isg.measure(samples).energy, isg.exact(ham, T).energy)


def test_six_spin_ring():
    ham = isg.chain(6)
    assert isg.exact_kl(isg.RBM().fit(isg.exact_samples(ham, 1, 50_000, seed=0), seed=0), ham, 1) < 1e-3


@pytest.mark.parametrize(
    ("ham", "T"),
    [
        (isg.edwards_anderson((6, 7), seed=0), 1.5),
        (isg.square((6, 7), periodic=False), 2.2),
        (isg.square(6, h=0.2), 3),
        (isg.triangular(6, J=-1), 2),
        (isg.cubic(3), 5),
    ],
)
def test_defaults_on_other_systems(ham, T):
    rbm = isg.RBM().fit(isg.monte_carlo(ham, T, 50_000, seed=0), seed=0)
    energy, truth = isg.measure(rbm.sample(50_000, seed=1)).energy, isg.exact(ham, T).energy.value
    assert abs(energy.value - truth) + 2 * energy.error < 0.02 * abs(truth)


def test_training_never_reads_the_couplings():
    data = isg.monte_carlo(isg.square(5), 2.5, 2000, seed=0)
    disguised = isg.Samples(data.spins, isg.square(5, J=-3, h=1), T=9, chain=data.chain)
    assert torch.equal(*(isg.RBM().fit(each, steps=20, seed=0).weight for each in (data, disguised)))


@pytest.mark.parametrize(("hidden", "h"), [(24, 0), (24, 0.2), (None, 0.2)])
def test_one_machine_for_several_temperatures(hidden, h):
    ham, T = isg.square(3, h=h), [2.5, 5]
    rbm = isg.RBM(hidden).fit(isg.monte_carlo(ham, T, 20_000, seed=0), steps=1500, k=5, seed=0)
    assert all(isg.exact_kl(rbm, ham, each) < 0.05 for each in T)
    assert rbm.sample(100, seed=0).T.tolist() == T
    assert rbm.sample(100, T=5, seed=0).spins.shape == (100, 9)
    with pytest.raises(ValueError, match="Choose one with T="):
        rbm.log_prob(np.ones(9))
    with pytest.raises(ValueError, match="exactly one of"):
        rbm.sample(100, T=3)


def test_a_labelled_machine_is_sampled_by_clusters_when_cold_or_critical():
    ham, T = isg.square(16), [1.5, 2.3, 4]
    rbm = isg.RBM().fit(isg.monte_carlo(ham, T, 10_000, seed=0), steps=150, seed=0)
    samples, truth = rbm.sample(3000, seed=0), isg.exact(ham, T).energy.value
    energy = isg.measure(samples).energy
    assert (abs(energy.value - truth) + 2 * energy.error < 0.02 * abs(truth)).all()
    assert samples.diagnostics[1]["method"] == "gibbs+wolff"


def test_separate_machines_in_one_batch():
    ham, T = isg.chain(5), [1, 3, 3]
    machines = isg.RBM(6).fit_each(isg.exact_samples(ham, T, 20_000, seed=0), steps=1000, k=5, seed=0)
    assert all(isg.exact_kl(rbm, ham, each) < 0.005 for rbm, each in zip(machines, T, strict=True))
    assert not torch.equal(machines[1].weight, machines[2].weight)


def test_the_l1_penalty_pulls_each_weight_towards_zero():
    options = {"plain": True, "start": "glorot", "optimizer": "sgd", "steps": 1, "seed": 0}
    start, free, penalised = (
        isg.RBM(8).fit(COINS, rate=rate, l1=l1, **options).weight for rate, l1 in [(0, 0), (0.1, 0), (0.1, 0.5)]
    )
    assert torch.allclose(penalised, free - 0.05 * start.sign(), atol=1e-6)


def test_chains_can_start_at_the_mean_spin():
    data = isg.monte_carlo(isg.square(4), 1.5, 5000, seed=0)
    sign_fixed = np.where(data.spins.sum(1, keepdims=True) < 0, -data.spins, data.spins)
    rbm = isg.RBM().fit(isg.Samples(sign_fixed, shape=(4, 4)), steps=200, seed=0)
    warm, cold = (rbm.sample(2000, steps=1, start=start, seed=0).spins.mean() for start in ("random", "mean"))
    assert warm < cold - 0.1


def test_frozen_data():
    rbm = isg.RBM().fit(isg.monte_carlo(isg.square(6), 0.5, 10_000, seed=0), steps=300, seed=0)
    assert isg.measure(rbm.sample(5000, seed=0)).energy.value == pytest.approx(-2, abs=1e-3)


def test_data_that_the_default_machine_cannot_learn_is_reported():
    def plaquettes(spins):
        pairs = spins.view(-1, 4, 4) * spins.view(-1, 4, 4).roll(1, 1)
        return -(pairs * pairs.roll(1, 2)).sum((1, 2))

    spins = isg.exact_samples(isg.Hamiltonian.from_function(plaquettes, 16), 2, 5000, seed=0).spins
    with pytest.warns(isg.ReliabilityWarning, match="has not learned.*plaquette"):
        isg.RBM().fit(spins.reshape(-1, 4, 4), seed=0)


def test_weighted_samples_teach_the_distribution_that_they_stand_for():
    ham, coins = isg.chain(5), np.random.default_rng(0).random((100_000, 5)) < 0.5
    weighted = isg.Samples(coins, ham, T=2, log_prob=np.full(len(coins), -5 * np.log(2)))
    assert isg.exact_kl(isg.RBM().fit(weighted, steps=500, seed=0), ham, 2) < 1e-3


def test_a_refit_with_bad_arguments_keeps_the_model(tmp_path):
    rbm = isg.RBM(3).fit(COINS, steps=5, seed=0)
    weight = rbm.weight.clone()
    (tmp_path / "file").touch()
    for options in [{"held_out": COINS[:, :5]}, {"checkpoint": tmp_path / "file" / "run.h5"}, {"epochs": 3}]:
        with pytest.raises((ValueError, OSError, TypeError)):
            rbm.fit(COINS, steps=5, seed=1, **options)
        assert torch.equal(rbm.weight, weight)


def test_a_diverging_fit_keeps_finite_weights():
    rbm = isg.RBM(4)
    with pytest.raises(isg.ConvergenceError, match="diverged"):
        rbm.fit(COINS, steps=100, optimizer="sgd", rate=1e38, seed=0)
    assert np.isfinite(rbm.free_energy(COINS)).all()


def test_results_do_not_depend_on_threads_and_the_count_is_restored(threads):
    data, weights = np.random.default_rng(0).random((300, 200)) < 0.5, []
    for count in (1, 3):
        threads(count)
        weights.append(isg.RBM(200).fit(data, steps=5, seed=0).weight)
        assert torch.get_num_threads() == count
    assert torch.equal(*weights)


def test_one_hot_sequences():
    rng = np.random.default_rng(0)
    letters = rng.integers(5, size=(8, 20))[rng.integers(8, size=2000)]
    letters = np.where(rng.random(letters.shape) < 0.1, rng.integers(5, size=letters.shape), letters)
    rows = np.eye(5)[letters].reshape(2000, 100)
    assert isg.RBM().fit(rows, seed=0).log_prob(rows).mean() > -12  # truly −9.9, and −44.8 for independent spins


def test_digits():
    images = np.random.default_rng(0).permutation(load_digits().images > 7)
    rbm = isg.RBM().fit(images[:1500], seed=0)
    assert rbm.log_prob(images[1500:]).mean() > -18.5  # −25 for independent pixels
    assert abs((rbm.sample(1000, seed=0).spins > 0).mean() - images.mean()) < 0.02


def test_sorted_rows_keep_their_mean_spin():
    rows = np.repeat([[1, 1], [1, -1], [-1, 1], [-1, -1]], [640, 160, 160, 40], 0)
    states = isg.all_states(2)
    mean_spin = isg.RBM().fit(rows, seed=0).log_prob(states).exp().numpy() @ states
    assert abs(mean_spin - 0.6).max() < 2 * 0.8 / len(rows) ** 0.5


def clusters(rng, n, rows, shares):
    centres, cluster = rng.choice([-1, 1], (len(shares), n)), np.sort(rng.choice(len(shares), rows, p=shares))
    noise = np.linspace(0.03, 0.12, len(shares))[cluster, None]
    return centres, cluster, centres[cluster] * np.where(rng.random((rows, n)) < noise, -1, 1)


def test_sorted_clusters_keep_their_shares_and_ln_z_is_bracketed(tmp_path, monkeypatch):
    monkeypatch.setattr(model_selection, "_MOST_TRIALS", 1)
    shares = np.array([0.01, 0.6, 0.3, 0.09])
    centres, _, rows = clusters(np.random.default_rng(0), 80, 2000, shares)
    isg.save(isg.RBM(12).fit(rows, seed=0), tmp_path / "rbm.h5")
    rbm = isg.load(tmp_path / "rbm.h5")
    found = np.bincount((rbm.sample(4000, seed=0).spins @ centres.T).argmax(1), minlength=4) / 4000
    assert_agrees(isg.Estimate(found, np.sqrt(shares * (1 - shares) * (1 / 2000 + 1 / 4000))), shares)
    annealed = annealed_log_z(rbm.stacked(), np.random.default_rng(0), 60, rbm.landmarks.float())
    assert annealed.lower < rbm.log_z().value < annealed.upper < annealed.lower + 0.5


def test_log_prob_reports_the_error_of_ln_z(tmp_path):
    ham = isg.chain(40, h=0.2)
    rbm, rows = isg.RBM.from_hamiltonian(ham, 1.5), isg.exact_samples(ham, 1.5, 5, seed=0).spins
    truth = (40 * isg.exact(ham, 1.5).free_energy.value - ham.energy(rows)) / 1.5
    isg.save(rbm.log_prob(rows, errors=True), tmp_path / "found.h5")
    found = isg.load(tmp_path / "found.h5")
    assert_agrees(found, truth)
    assert (found.lower < truth).all() and (truth < found.upper).all()
    assert found.error == pytest.approx(rbm.log_z().error) and np.array_equal(found.value, rbm.log_prob(rows))
    assert (found[0] - found[1]).error < 1e-6  # all the rows share that error


def test_rows_with_nothing_to_learn_give_independent_spins(monkeypatch):
    monkeypatch.setattr(model_selection, "trial_steps", lambda n: 100)
    rows = np.random.default_rng(0).random((60, 12)) < np.linspace(0, 1, 12)
    rbm = isg.RBM().fit(rows, seed=0)
    up = (rows.sum(0) + 0.5) / 61
    assert rbm.settings["chosen"]["independent"]
    assert np.allclose(rbm.log_prob(rows), np.log(np.where(rows, up, 1 - up)).sum(1), atol=1e-4)


@pytest.mark.filterwarnings("ignore:The RBM has not learned")  # its trials are cut short
@pytest.mark.parametrize("symmetric", [False, True])
def test_a_fit_that_grows_resumes_exactly(symmetric, tmp_path, monkeypatch):
    ham = isg.sk(12, seed=0, h=0.3 * (not symmetric))
    data = isg.exact_samples(ham, [1, 2], 3000, seed=0) if symmetric else isg.exact_samples(ham, 1, 3000, seed=0).spins
    data = data if symmetric else np.where(np.random.default_rng(0).random(data.shape) < 0.1, np.nan, data)
    monkeypatch.setattr(model_selection, "trial_steps", lambda n: 60)
    monkeypatch.setattr(model_selection, "_MOST_TRIALS", 4)
    monkeypatch.setattr(model_selection, "_MOST_POLISHED", 1024)
    whole, add = isg.RBM().fit(data, seed=0), isg.History.add
    assert len(set(whole.history["hidden_units"])) > 1

    def interrupted(history, **row):
        add(history, **row)
        if row["hidden_units"] > history["hidden_units"][0]:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(isg.History, "add", interrupted)
        isg.RBM().fit(data, seed=0, checkpoint=tmp_path / "fit.h5")
    resumed = isg.RBM().fit(data, seed=0, checkpoint=tmp_path / "fit.h5")
    assert all(map(torch.equal, resumed.state_dict().values(), whole.state_dict().values()))


def conditional_means(p, states, row):
    p = p * ((states == row) | np.isnan(row)).all(1)
    return p @ states / p.sum(), np.log(p.sum())


@pytest.fixture(params=["sums", "chains"])
def either_way(request, monkeypatch):
    if request.param == "chains":
        monkeypatch.setattr(missing_entries, "_MOST_TERMS", 1)


@pytest.mark.usefixtures("either_way")
@settings(max_examples=4)
@given(st.integers(0, 10**6), st.booleans())
def test_completions_follow_the_exact_conditional(seed, local):
    rng, states = np.random.default_rng(seed), isg.all_states(8)
    rbm = isg.RBM.from_hamiltonian(isg.sk(8, seed=seed, h=0.2), 1) if local else random_machine(8, 5, scale=1.5)
    row = np.where(rng.permutation(8) < rng.integers(1, 9), np.nan, rng.choice([-1, 1], 8))
    means, log_p = conditional_means(np.exp(np.asarray(rbm.log_prob(states))), states, row)
    drawn = rbm.complete(np.tile(row, (2000, 1)), seed=seed)
    assert (abs(drawn.mean(0) - means) <= 4.5 * np.sqrt(abs(1 - means**2) / 2000) + 2e-3 * np.isnan(row) + 1e-9).all()
    scores = np.asarray(rbm.log_prob(np.tile(row, (200, 1))))
    assert abs(np.exp(scores - log_p).mean() - 1) < 4.5 * np.exp(scores - log_p).std() / 200**0.5 + 1e-5


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_sums_over_gaps_keep_each_row_apart(seed):
    rng, states, rbm = np.random.default_rng(seed), isg.all_states(8), random_machine(8, 2000, scale=0.05)
    rows = np.where(rng.random((60, 8)) < rng.random((60, 1)), np.nan, rng.choice([-1, 1], (60, 8)))
    rows = rows[rng.integers(60, size=200)]
    p = np.exp(np.asarray(rbm.log_prob(states)))
    assert np.allclose(rbm.log_prob(rows), [conditional_means(p, states, row)[1] for row in rows])
    assert ((rbm.complete(rows, seed=seed) == rows) | np.isnan(rows)).all()


def test_annealing_scores_a_row_unlike_any_landmark():
    # Each spin has a hidden copy, which a start that ignored the row would get wrong.
    rbm, row = random_machine(24, 24, scale=0.3), np.r_[-np.ones(16), np.zeros(8)].astype(np.int8)
    rbm.weight += 12 * torch.eye(24)
    rbm.hidden_bias -= 6
    machine, generator = rbm.stacked(), torch.Generator().manual_seed(0)
    landmarks = (torch.rand(1, 256, 24, generator=generator) < 0.97).float()
    fillings = np.c_[np.tile(row[:16], (256, 1)), isg.all_states(8)]
    truth = np.logaddexp.reduce(-np.asarray(rbm.free_energy(fillings)))
    found = anneal_gaps(machine, reference_for(machine, landmarks), row[None], 50, 500, generator)
    assert abs(found.log_z - truth) < 4 * found.error < 0.4


def test_complete_keeps_the_shape_and_refuses_bad_rows():
    rbm = isg.RBM(3).fit(COINS.reshape(-1, 2, 3), steps=5, seed=0)
    image = np.array([[0, np.nan, 1], [1, 1, np.nan]])
    assert rbm.complete(image, seed=0)[~np.isnan(image)].tolist() == [-1, 1, 1, 1]
    assert rbm.complete(np.full((4, 6), np.nan), seed=0).shape == (4, 6)
    assert np.array_equal(rbm.complete(COINS), np.where(COINS, 1, -1))
    for call, message in [
        (lambda: rbm.complete([0.5, np.nan, 1, 1, 1, 1]), "take the values"),
        (lambda: rbm.complete([np.nan, 1]), r"\(configurations, 6\)"),
        (lambda: rbm.complete(image, label="a"), "no labels"),
        (lambda: rbm.fit(np.full((5, 6), np.nan)), "Every entry is missing"),
        (lambda: rbm.fit(np.stack([image] * 4), plain=True), "need the default training"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_training_with_gaps_recovers_the_correlations():
    # Filling the gaps at random would halve every correlation.
    ham, rng = isg.sk(8, seed=0, h=0.2), np.random.default_rng(0)
    rows = isg.exact_samples(ham, 1, 10_000, seed=0).spins
    rbm = isg.RBM().fit(np.where(rng.random(rows.shape) < 0.3, np.nan, rows), steps=1200, k=5, seed=0)
    assert isg.exact_kl(rbm, ham, 1) < 0.02


@pytest.mark.usefixtures("either_way")
def test_classes_condition_the_machine(tmp_path):
    rng, names, states = np.random.default_rng(0), np.array(["$x$", "common", "rare"]), isg.all_states(8)
    hams, counts = [isg.sk(8, seed=k, h=0.3 * (k - 1)) for k in range(3)], [3000, 6000, 1000]
    rows = np.concatenate([isg.exact_samples(ham, 1.5, n, seed=0).spins for ham, n in zip(hams, counts, strict=True)])
    data = isg.Samples(rows, labels=names.repeat(counts)).selected(rng.permutation(10_000))
    isg.save(isg.RBM(48).fit(data, steps=1200, k=3, seed=0), tmp_path / "rbm.h5")
    rbm = isg.load(tmp_path / "rbm.h5")
    p = np.exp([np.asarray(rbm.log_prob(states, label=name)) for name in names])
    truth = np.array([isg.exact_probabilities(ham, 1.5) for ham in hams])
    assert ((truth * np.log(truth / p)).sum(1) < 0.06).all()
    assert np.allclose(np.exp(np.asarray(rbm.log_prob(states))), np.array(counts) @ p / 10_000)
    own = rbm.log_prob(data.thinned(50))
    assert np.allclose(
        own, np.log(p[names.searchsorted(data.thinned(50).labels), state_numbers(data.thinned(50).spins)])
    )

    drawn = rbm.sample(4000, label="rare", seed=0)
    assert set(drawn.labels) == {"rare"}
    assert_agrees(isg.average(drawn, lambda s: s), p[2] @ states)
    row = np.array([1, 1, -1, *[np.nan] * 5])
    for label, weights in [("rare", p[2]), (["common"] * 2000, p[1]), (None, np.array(counts) @ p)]:
        means, drawn = conditional_means(weights, states, row)[0], rbm.complete([row] * 2000, label=label, seed=0)
        assert_agrees(isg.Estimate(drawn.mean(0)[3:], np.sqrt((1 - means[3:] ** 2) / 2000)), means[3:])
    with pytest.raises(ValueError, match="Choose one with label="):
        rbm.log_z()
    assert rbm.plot_samples(data, 3, seed=0).axes[0].get_yticklabels()[0].get_text() == r"\$x\$"


@pytest.mark.parametrize("ham", [isg.chain(6), isg.square(4), isg.honeycomb(3), isg.cubic(3), isg.sk(5, seed=0)])
def test_filters_are_drawn_on_any_lattice(ham):
    figure = isg.RBM.from_hamiltonian(ham, 3).plot_filters(3)
    figure.canvas.draw()
    assert len(figure.axes) == (4 if ham.shape else 2)
