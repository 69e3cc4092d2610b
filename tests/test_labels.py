"""Labels of any kind stay with their rows."""

import numpy as np
import pytest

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
