"""Labels of any kind stay with their rows."""

import signal
from collections import Counter
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import torch
from fake_gpu import fake_gpu
from scipy.special import softmax

import ising_nb as isg
from ising_nb.learning.symmetries import as_draws

KINDS = [[3, -7, 10**12], [0.5, -1.0, 2.0], [False, True], ["$a$", "<b>", "", "ü\n", "1", "nan"]]


@pytest.mark.parametrize("seed", range(12))
def test_labels_stay_with_their_rows(seed, tmp_path):
    rng, names = np.random.default_rng(seed), np.unique(KINDS[seed % 4])
    index = rng.choice(len(names), rng.integers(1, 60), p=rng.dirichlet(np.ones(len(names))))
    spins = index[:, None] == np.arange(7)  # each row spells its class
    samples = isg.Samples(spins, isg.chain(7), 2, labels=names[index].tolist(), log_prob=rng.normal(size=len(index)))
    isg.save([samples, isg.Samples.joined([samples, samples])], tmp_path / "labelled.h5")
    loaded, both = isg.load(tmp_path / "labelled.h5")
    assert np.array_equal(loaded.spins > 0, spins) and loaded.labels.dtype.kind == names.dtype.kind
    assert [part.labels[0] for part in samples.by_class()] == samples.classes.tolist()
    derived = [samples.thinned(5), samples.resampled(), as_draws(samples), samples.at(label=samples.labels[0])]
    for each in [loaded, *both.by_temperature(), *samples.by_class(), *derived]:
        assert np.array_equal(names[each.spins.argmax(1)], each.labels)


def test_a_copied_table_keeps_equal_rows_of_different_classes():
    states = np.tile(isg.all_states(5), (6, 1))
    draws = as_draws(isg.Samples(states, labels=np.repeat(["a", "b"], 96)))
    assert [len(part) for part in draws.by_class()] == [32, 32]


@pytest.mark.parametrize("seed", range(24))
def test_a_table_of_any_layout_gives_back_its_labels(seed, tmp_path):
    rng, names = np.random.default_rng(seed), [[3, -7, 10**12], [0.5, 2], [0, 1], ["a b", 'x, "y"; z', "é"]][seed % 4]
    spins, labels, counts = rng.integers(2, size=(30, 5)), rng.choice(names, 30), rng.integers(1, 4, 30)
    table = pd.DataFrame(spins).add_prefix("s")
    for name, values in {"kind": labels, "often": counts, "T": np.repeat([1.5, 2.5], 15)}.items():
        table.insert(int(rng.integers(table.shape[1] + 1)), name, values)
    table.to_csv(tmp_path / "table.csv", sep=",;\t"[seed % 3], index=False)
    np.savez(tmp_path / "arrays.npz", x=spins, kind=labels, often=counts, T=table["T"])
    places = {"labels": table.columns.get_loc("kind"), "counts": table.columns.get_loc("often") - 8}
    expected = Counter(zip(map(tuple, spins[15:].repeat(counts[15:], 0)), labels[15:].repeat(counts[15:]), strict=True))
    by_name = {"labels": "kind", "counts": "often"}
    for file, columns in [("table.csv", places), ("table.csv", by_name), ("arrays.npz", by_name)]:
        found = isg.read_samples(tmp_path / file, **columns).at(2.5)
        assert Counter(zip(map(tuple, found.spins > 0), found.labels, strict=True)) == expected


def test_a_column_of_an_array_or_of_a_numbered_table(tmp_path):
    rows = np.c_[isg.all_states(4)[:9] > 0, np.arange(9) % 3 + 5]
    np.save(tmp_path / "rows.npy", rows)
    pd.DataFrame(rows).to_csv(tmp_path / "rows.csv")
    for file in ("rows.npy", "rows.csv"):
        found = isg.read_samples(tmp_path / file, labels=-1)
        assert np.array_equal(np.c_[found.spins > 0, found.labels], rows)
        with pytest.raises(ValueError, match="no column 9"):
            isg.read_samples(tmp_path / file, labels=9)


def _classes(rng, counts, names, n=12):
    """Independent spins with a mean for each class, sorted by class, and their exact ln p(s | class)."""
    means = np.random.default_rng(0).uniform(-0.6, 0.6, (len(counts), n))
    index = np.repeat(np.arange(len(counts)), counts)
    spins = np.where(rng.uniform(-1, 1, (len(index), n)) < means[index], 1, -1)
    return isg.Samples(spins, labels=np.array(names)[index]), np.log((1 + spins[:, None] * means) / 2).sum(2)


def test_the_classifier_gives_bayes_probabilities_for_unequal_classes(tmp_path):
    rng, counts, names = np.random.default_rng(1), np.array([1500, 300, 100]), ["$a", "<b>", "c"]
    isg.save(isg.Classifier().fit(_classes(rng, counts, names)[0], steps=300, seed=0), tmp_path / "model.h5")
    classifier, (fresh, log_p) = isg.load(tmp_path / "model.h5"), _classes(rng, 3 * counts, names)
    bayes, ours = softmax(log_p + np.log(counts), 1), classifier.probabilities(fresh)
    # Fitting p numbers to R rows costs p/2R nats, and a linear rule has 26.
    assert (bayes * np.log(bayes / ours)).sum(1).mean() < 2 * 26 / (2 * counts.sum())
    isg.save([classifier.confusion(fresh), classifier.predict(fresh)], tmp_path / "results.h5")
    confusion, predicted = isg.load(tmp_path / "results.h5")
    assert confusion.accuracy.value == pytest.approx((predicted == fresh.labels).mean())
    assert abs(confusion.accuracy.sigmas_from(bayes.max(1).mean())) < 4 and "&lt;b&gt;" in confusion._repr_html_()
    confusion.plot().canvas.draw()


@pytest.mark.parametrize(
    ("counts", "shape"), [([1, 1], None), ([3, 1, 2], (3, 4)), ([2, 30], (12,)), ([4, 4], (1, 12))]
)
def test_a_handful_of_rows(counts, shape):
    data = _classes(np.random.default_rng(0), counts, range(len(counts)))[0]
    data = isg.Samples(data.spins, labels=data.labels, shape=shape)
    assert isg.Classifier().fit(data, steps=20, seed=0).probabilities(data).sum(1) == pytest.approx(1)
    assert set(isg.CVAE().fit(data, steps=5, seed=0).sample(200, seed=0).labels) == set(data.labels)


def test_a_shape_is_not_taken_for_a_symmetry():
    images = np.random.default_rng(0).integers(2, size=(1500, 4, 4))
    data = isg.Samples(images, labels=images[:, 0, 0] != images[:, 2, 2])  # the tests of symmetry cannot see this
    classifier = isg.Classifier().fit(data.selected(np.arange(1000)), steps=200, seed=0)
    assert np.array_equal(classifier.predict(images[1000:]), data.labels[1000:])


def test_phases_are_learned_across_temperatures():
    T = [1.5, 1.8, 5, 8]
    runs = isg.exact_samples(isg.square(4), T, 300, seed=0)
    data = isg.Samples(runs.spins, runs.ham, T, labels=[["cold" if at < 2 else "hot"] * 300 for at in T])
    for net in ("score", "convolutional"):
        classifier = isg.Classifier(net).fit(data, steps=100, rate=0.003, seed=0)
        assert classifier.predict(np.ones(16)) == "cold" and len(classifier.predict(data)) == 4
    with pytest.raises(ValueError, match="both labels and the temperatures"):
        isg.CVAE().fit(data)


def test_classes_that_pose_as_temperatures_get_a_warning():
    data = _classes(np.random.default_rng(0), [500] * 6, range(6), n=40)[0]
    with pytest.warns(isg.ReliabilityWarning, match="labels="):
        isg.Classifier().fit(isg.Samples([x.spins for x in data.by_class()], T=range(1, 7)), batch_size=16, seed=0)


@pytest.mark.parametrize("model", [isg.Classifier, isg.CVAE])
def test_measurements_are_not_classes(model):
    with pytest.raises(ValueError, match="digitize"):
        model().fit(isg.Samples(isg.all_states(6), labels=np.linspace(0, 1, 64)))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("model", [isg.Classifier, isg.CVAE])
def test_an_interrupted_fit_of_labels_resumes_exactly(model, device, tmp_path, monkeypatch):
    data = _classes(np.random.default_rng(0), [40, 25], ["a", "b"])[0]
    data, add = isg.Samples(data.spins, labels=data.labels, shape=(3, 4)), isg.History.add
    options = {"steps": 8, "seed": 0, "device": device, "checkpoint": tmp_path / "run.h5"}

    def interrupted(history, **row):
        add(history, **row)
        if row["step"] == 3:
            signal.raise_signal(signal.SIGINT)

    with fake_gpu() if device == "cuda" else nullcontext():
        unbroken = model().fit(data, **options | {"checkpoint": None})
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(isg.History, "add", interrupted)
            model().fit(data, **options)
        resumed = model().fit(data, **options)
        assert all(map(torch.equal, unbroken.state_dict().values(), resumed.state_dict().values()))
        assert len(resumed.predict(data) if model is isg.Classifier else resumed.encode(data)) == 65
        with pytest.raises(ValueError, match="differs in data"):
            model().fit(isg.Samples(data.spins, labels=data.labels[::-1], shape=(3, 4)), **options)


def test_knots_are_learned_on_a_gpu():
    with fake_gpu():
        cvae = isg.CVAE().fit(
            isg.exact_samples(isg.chain(4), [2, 3], 500, seed=0), 6, between=True, device="cuda", seed=0
        )
        assert len(cvae.encode(cvae.sample(5, T=2.4, seed=0))) == 5
