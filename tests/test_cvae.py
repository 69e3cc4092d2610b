"""The cVAE and the classifier on data that lacks the ferromagnet's symmetries."""

import warnings

import numpy as np
import pytest
from helpers import assert_agrees

import ising_nb as isg
from ising_nb.errors import mean_of


@pytest.mark.parametrize(
    "ham",
    [isg.square(4, h=0.15), isg.square((3, 5), periodic=False), isg.sk(12, seed=0, h=0.1)],
    ids=["field", "open", "no lattice"],
)
def test_no_false_symmetry_is_learned(ham):
    T = [1.5, 3]
    cvae = isg.CVAE().fit(isg.exact_samples(ham, T, 50_000, seed=0), steps=1000, batch_size=256, seed=0)
    assert (cvae.system["flip"], cvae.system["translation"]) == (ham.flip_symmetric, ham.n == 16)
    generated, (m, pairs) = cvae.sample(50_000, seed=1), isg.exact_moments(ham, T)
    for function, truth in [(lambda s: s, m), (lambda s: s * s[:, :1], pairs[:, 0])]:
        ours = isg.average(generated, function)
        assert (abs(ours.value - truth) < 4 * ours.error + 0.02).all()


def test_a_bare_array_needs_no_temperature():
    cvae = isg.CVAE().fit(isg.exact_samples(isg.chain(5), 2, 500, seed=0).spins, steps=5, seed=0)
    assert cvae.sample(7, seed=0).spins.shape == (7, 5) and cvae.encode(np.ones(5)).shape == (5,)
    with pytest.raises(ValueError, match="no temperature"):
        cvae.sample(7, T=2)


@pytest.mark.parametrize("shape", [(5, 7), (12, 9)])
def test_the_published_networks_take_any_lattice(shape):
    data = isg.monte_carlo(isg.square(shape), [2, 4], 200, seed=0)
    for model in (isg.CVAE("convolutional", regularised=True), isg.CVAE("dense")):
        model.fit(data, steps=30, rate=1e-3, seed=0, held_out=data)
        assert model.sample(3, T=4).shape == shape
        errors = model.history["reconstruction_error at T=2"]
        assert errors[-1] < errors[0]
    assert isg.Classifier("convolutional").fit(data, steps=3, seed=0).probabilities(data)[1].shape == (200, 2)


def test_the_classifier_finds_four_spin_terms_and_ignores_unequal_counts():
    def energy(spins):
        s = spins.view(-1, 4, 4)
        return -(s * s.roll(1, 1) * s.roll(1, 2) * s.roll((1, 1), (1, 2))).sum((1, 2))

    ham, T = isg.Hamiltonian.from_function(energy, 16, (4, 4)), [1.2, 4]
    data = isg.Samples(
        [isg.exact_samples(ham, t, n, seed=0).spins for t, n in zip(T, [20_000, 2000], strict=True)], T=T, shape=(4, 4)
    )
    accuracy = isg.Classifier().fit(data, steps=500, seed=0).confusion(isg.exact_samples(ham, T, seed=1)).accuracy
    assert_agrees(accuracy, isg.exact_probabilities(ham, T).max(0).sum() / 2)


def test_the_specific_heat_of_a_cold_glass():
    ham = isg.edwards_anderson((8, 8), seed=0, periodic=False)
    cvae = isg.CVAE().fit(isg.exact_samples(ham, 0.5, 20_000, seed=0), seed=0)
    heat = isg.measure(cvae.sample(200_000, seed=1)).specific_heat
    assert abs(heat.value - 0.172) + 2 * heat.error < 0.1 * 0.172


@pytest.mark.parametrize("shape", [None, (3, 3)])
def test_noise_is_not_learned(shape):
    rng, chances = np.random.default_rng(0), np.array([0.2, 0.6])[:, None, None]
    rows = rng.random((2, 150, 9)) < chances
    cvae = isg.CVAE().fit(isg.Samples(list(rows), T=[1, 2], shape=shape), seed=0)
    for T, chance in zip([1, 2], chances.ravel(), strict=True):
        states = isg.all_states(9)
        log_p = np.log(np.where(states > 0, chance, 1 - chance)).sum(1)
        divergence = np.exp(log_p) @ (log_p - cvae.log_prob_bound(states, T, seed=0).numpy())
        assert abs(divergence) < 3 * 9 / (2 * 112)  # nine means, from the 112 rows that are not held back


def test_labels_of_very_unequal_counts(tmp_path):
    rng, names, counts = np.random.default_rng(0), np.array(["a", "b", "c", "d"]), np.array([1500, 300, 6, 1])
    chances, index = rng.uniform(0.1, 0.9, (4, 8)), rng.permutation(np.repeat(range(4), counts))
    data = isg.Samples(rng.random((len(index), 8)) < chances[index], labels=names[index])
    isg.save(isg.CVAE().fit(data, seed=0), tmp_path / "cvae.h5")
    cvae, states = isg.load(tmp_path / "cvae.h5"), isg.all_states(8)
    for name, chance, count in zip(names, chances, counts, strict=True):
        log_p = np.log(np.where(states > 0, chance, 1 - chance)).sum(1)
        divergence = np.exp(log_p) @ (log_p - np.asarray(cvae.log_prob_bound(states, label=name, seed=0)))
        assert divergence < 0.05 + 4 * 8 / (2 * count)  # eight means cost 8/2R nats
    assert np.exp(np.asarray(cvae.log_prob_bound(states, seed=0))).sum() == pytest.approx(1, abs=0.02)
    drawn = cvae.sample(5000, seed=0)
    assert_agrees(mean_of(1.0 * (drawn.labels == "b"), drawn.chain), 300 / counts.sum())
    assert cvae.decode(cvae.encode(data)[:3], label="c").labels.tolist() == ["c"] * 3
    for figure in (cvae.plot_samples(data, seed=0), cvae.plot_latent(data), data.plot()):
        figure.canvas.draw()
    for call, problem in [(lambda: cvae.sample(label="e"), "one of 'a'"), (lambda: cvae.encode(states), "label=")]:
        with pytest.raises(ValueError, match=problem):
            call()


@pytest.mark.parametrize("ham", [isg.square(4), isg.sk(10, seed=0, h=0.2)], ids=["lattice", "glass"])
def test_temperatures_in_between_come_from_the_spins_alone(ham, tmp_path):
    runs, T = isg.exact_samples(ham, [4, 1.2], 20_000, seed=0), [1.5, 2.2, 3]
    data = isg.Samples(runs.spins, T=runs.T, shape=ham.shape)
    isg.save(isg.CVAE().fit(data, steps=200, between=True, seed=0), tmp_path / "cvae.h5")
    drawn = isg.load(tmp_path / "cvae.h5").sample(20_000, T, seed=0)
    energy, truth = isg.measure(isg.Samples(drawn.spins, ham, T)).energy, isg.exact(ham, T).energy.value
    assert (abs(energy.value - truth) < 0.01 * abs(truth) + 4 * energy.error).all()


@pytest.mark.parametrize("net", ["local", "dense"])
def test_a_model_with_no_knots_says_so(net):
    cvae = isg.CVAE(net).fit(isg.exact_samples(isg.chain(5), [1, 3], 200, seed=0), steps=5, seed=0)
    with pytest.warns(isg.ReliabilityWarning, match="between=True"):
        assert cvae.sample(3, T=2, seed=0).T == 2
    with pytest.raises(ValueError, match="from 1 to 3"):
        cvae.sample(3, T=4)


@pytest.mark.parametrize(("n", "rows", "chance"), [(1, 50, 0.8), (2, 1, 0.5), (5, 300, 1.0), (5, 300, 0.5)])
def test_between_temperatures_with_next_to_nothing_to_learn(n, rows, chance):
    data = isg.Samples(list(np.random.default_rng(0).random((2, rows, n)) < chance), beta=[0, 1], n_spins=n)
    cvae = isg.CVAE().fit(data, steps=3, between=True, seed=0)
    with warnings.catch_warnings(action="ignore", category=isg.ReliabilityWarning):
        assert np.isfinite(np.asarray(cvae.log_prob_bound(cvae.sample(4, T=2, seed=0), seed=0))).all()
