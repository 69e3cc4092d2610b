"""Promises that hold across the package: clear errors, layers, and private random numbers."""

import random

import numpy as np
import pytest
import torch

import ising_nb as isg

HAM = isg.square(4)


@pytest.mark.parametrize("T", [-1, 0, float("nan"), [2, -1]])
@pytest.mark.parametrize(
    "call",
    [isg.exact, isg.monte_carlo, isg.mean_field, isg.RBM.from_hamiltonian, lambda ham, T: isg.VAN(ham).fit(T)],
)
def test_bad_temperatures(call, T):
    with pytest.raises(ValueError, match="expected a temperature above 0"):
        call(HAM, T)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: isg.Hamiltonian([[0, 1], [2, 0]]), "symmetric"),
        (lambda: isg.Hamiltonian([[0, np.inf], [np.inf, 0]]), "finite"),
        (lambda: isg.Hamiltonian(np.eye(2)), "diagonal"),
        (lambda: isg.Hamiltonian(np.zeros((2, 3))), "N×N"),
        (lambda: isg.square(4, h=[1, 2]), "expected one number, or 16"),
        (lambda: HAM.energy(np.full((3, 16), 2)), "take the values"),
        (lambda: HAM.energy(np.ones((3, 15))), r"expected \(configurations, 16\)"),
        (lambda: isg.RBM().fit(np.full((5, 4), 0.5)), "take the values"),
        (lambda: isg.RBM(0), "at least 1"),
        (lambda: isg.RBM().fit(np.ones((5, 4)), rate=-1), "finite number"),
        (lambda: isg.RBM().fit(np.ones((5, 4)), monitors="observables"), "held_out="),
        (lambda: isg.RBM().fit(np.ones((5, 4)), steps=1).free_energy(np.ones((2, 5))), r"\(configurations, 4\)"),
        (lambda: isg.exact(isg.sk(40, seed=0), 1), "too many to enumerate.*monte_carlo"),
        (lambda: isg.exact(HAM, 1, beta=1), "Both"),
        (lambda: isg.monte_carlo(HAM, 2, method="glauber"), "expected one of"),
        (lambda: isg.VAN(isg.square(300)), "the limit is 4 GB.*monte_carlo"),
        (lambda: isg.VAN(HAM).fit([1, 1]), "each temperature once"),
        (lambda: isg.VAN(isg.chain(4), "pixelcnn"), "two dimensions"),
        (lambda: isg.mean_field(isg.Hamiltonian.from_function(lambda s: s.sum(1), 4), 1), "pairwise.*VAN"),
        (lambda: isg.Classifier().fit(np.ones((5, 4))), "two or more temperatures"),
        (lambda: isg.CVAE("convolutional").fit(np.ones((5, 4))), "two dimensions"),
        (lambda: isg.infer_couplings(moments=0.5 * np.eye(3)), "covariance"),
        (lambda: isg.compare(), "named samples"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("model", [isg.RBM(), isg.VAN(HAM), isg.CVAE()])
def test_an_untrained_model_says_so(model):
    with pytest.raises(RuntimeError, match="Call fit first"):
        model.sample(10)


def global_generators():
    return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002


def test_seeds_repeat_and_leave_the_global_generators_alone():
    def run(seed):
        data = isg.monte_carlo(HAM, 3, 500, seed=seed)
        models = isg.RBM().fit(data, steps=20, seed=seed), isg.VAN(HAM).fit(3, steps=100, seed=seed)
        models += (isg.VAN(HAM, "made").fit(3, steps=5, seed=seed, check=False), isg.CVAE().fit(data, 5, seed=seed))
        models += (isg.CVAE("convolutional", regularised=True).fit(data, 2, seed=seed),)
        return np.stack([data.spins, *(model.sample(500, seed=seed).spins for model in models)])

    before, first = global_generators(), run(0)
    assert np.array_equal(first, run(0))
    assert (first != run(None)).any((1, 2)).all()
    assert global_generators() == before


def test_names_stay_text_in_tables_and_figures():
    name = "_<b>$x^$"
    table = isg.compare(**{name: isg.monte_carlo(HAM, 3, 500, seed=0)})
    assert "<b>" not in table._repr_html_() and name in repr(table)
    figure = table.plot()
    figure.canvas.draw()
    assert any("<b>" in text.get_text() for text in figure.legends[0].get_texts())


def test_every_model_answers_in_numpy():
    data = isg.exact_samples(HAM, 3, 200, seed=0)
    rbm, cvae = isg.RBM(4).fit(data, 2, seed=0), isg.CVAE().fit(data, 2, seed=0)
    van = isg.VAN(HAM).fit(3, 2, check=False, seed=0)
    hidden = rbm.hidden_probabilities(data) > 0.5
    found = [rbm.energy(data, hidden), rbm.visible_probabilities(hidden), cvae.log_prob_bound(data, draws=2)]
    found += [call(data) for call in (rbm.free_energy, rbm.hidden_probabilities, rbm.reconstruct, rbm.log_prob)]
    found += [call(data) for call in (rbm.gibbs, rbm.complete, cvae.encode, cvae.reconstruct, van.log_prob)]
    assert all(isinstance(each, np.ndarray) and len(each) == 200 for each in found)
    assert all(isinstance(model.log_prob(data.spins[0]), np.floating) for model in (rbm, van))
    assert len(cvae.decode(cvae.encode(data))) == 200


def test_a_models_arrays_go_on_into_torch():
    van, states = isg.VAN(HAM).fit(3, 2, check=False, seed=0), isg.all_states(16)
    assert torch.equal(van.log_prob(states), van.log_prob(torch.tensor(states)))
    assert van.log_prob(states).exp().numpy().sum() == pytest.approx(1, abs=1e-4)
