"""Files lose nothing, survive failures, and say what is wrong with them."""

import errno
import io
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ising_nb as isg
from ising_nb.core.fingerprints import fingerprint

VERSION_1 = Path(__file__).parent / "version_1"
HAM = isg.Hamiltonian([[0, 1e-8, 0], [1e-8, 0, -1e-3], [0, -1e-3, 0]], h=[0.1, 0, -2], offset=0.3, shape=(3,))


@pytest.fixture(scope="module")
def round_trip(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "file.h5"

    def through_a_file(obj, **options):
        isg.save(obj, path)
        return isg.load(path, **options)

    return through_a_file


def test_hamiltonian(round_trip):
    loaded = round_trip(HAM)
    assert loaded == HAM and loaded.shape == (3,) and loaded.J[0, 1] == 1e-8


@pytest.mark.parametrize(
    "make",
    [
        lambda: isg.monte_carlo(isg.square((3, 5), h=0.1), [2, 3], 300, "tempering", seed=0),
        lambda: isg.monte_carlo(HAM, [2], 300, seed=0),
        lambda: isg.VAN(HAM).fit(beta=0.44, steps=200, seed=0).sample(300, seed=0),
        lambda: isg.Samples(np.random.default_rng(0).random((50, 50)) < 0.5, n_spins=50),
        lambda: isg.Samples([np.ones((3, 2, 2)), -np.ones((5, 2, 2))], beta=[0, 1]),
    ],
)
def test_samples_measure_identically(make, round_trip):
    samples = make()
    loaded = round_trip(samples)
    assert isg.measure(loaded).known() == isg.measure(samples).known()
    for before, after in zip(samples.by_temperature(), loaded.by_temperature(), strict=True):
        assert np.array_equal(before.spins, after.spins) and after.spins.dtype == np.int8
        assert (before.T, before.shape, before.diagnostics) == (after.T, after.shape, after.diagnostics)


@pytest.mark.parametrize(
    "make",
    [
        lambda data: isg.VAN(data.ham).fit(3, steps=100),
        lambda data: isg.RBM().fit(data, steps=10),
        lambda data: isg.RBM(5).fit(data.at(3), steps=10),
        lambda data: isg.RBM(5).fit_each(data, steps=10)[0],
        lambda data: isg.RBM.from_hamiltonian(data.ham, 3),
    ],
)
def test_models(make, round_trip):
    model = make(isg.monte_carlo(isg.square(3), [3, 4], 500, seed=0))
    loaded, at = round_trip(model), {"T": 3} if isinstance(model, isg.RBM) else {}
    assert (loaded.settings, loaded.history) == (model.settings, model.history)
    assert torch.equal(*(each.log_prob(isg.all_states(9), **at) for each in (model, loaded)))
    assert np.array_equal(*(each.sample(50, seed=0).spins for each in (model, loaded)))


def test_the_stored_seed_repeats_an_unseeded_fit(round_trip):
    data = np.random.default_rng(0).random((50, 4)) < 0.5
    loaded = round_trip(isg.RBM(3).fit(data, steps=10))
    assert torch.equal(loaded.weight, isg.RBM(3).fit(data, steps=10, seed=loaded.settings["seed"]).weight)


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"))
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT


@given(st.recursive(LEAVES, lambda x: st.lists(x) | st.tuples(x, x) | st.dictionaries(TEXT | st.integers(), x)))
def test_plain_data(round_trip, value):
    assert repr(round_trip(value)) == repr(value)


def test_an_energy_function_is_handed_back(round_trip):
    ham, other = (isg.Hamiltonian.from_function(lambda s, a=a: a * s.prod(1), 3) for a in (1, 2))
    samples = isg.monte_carlo(ham, 2, 100, seed=0)
    assert round_trip(samples, ham=ham).ham is ham
    with pytest.raises(ValueError, match="Hand it back"):
        round_trip(samples)
    with pytest.raises(ValueError, match="other energies"):
        round_trip(samples, ham=other)


def test_version_1_files_open_whole():
    """These files are never rewritten: a later format must still read them."""
    recorded = np.load(VERSION_1 / "recorded.npz")
    ham, samples, results = (isg.load(VERSION_1 / f"{name}.h5") for name in ("hamiltonian", "samples", "results"))
    assert ham == HAM and samples.ham == isg.square(3) and samples.T.tolist() == [3, 4]
    assert np.array_equal(samples.spins, recorded["spins"]) and samples.diagnostics[0]["method"] == "metropolis"
    assert results["comparison"]["mc"].energy.value == pytest.approx(isg.measure(samples).energy.value)
    assert results["moments"].correlations.shape == (3, 3)
    for name, at in [("van", {}), ("rbm_dense", {}), ("rbm_labelled", {"T": 4}), ("checkpoint", {})]:
        model = isg.load(VERSION_1 / f"{name}.h5")
        assert model.log_prob(isg.all_states(9), **at).numpy() == pytest.approx(recorded[name], abs=1e-4)
        assert model.settings["seed"] == 0 and len(model.history) > 0


def test_version_2_files_open_whole():
    """Nor are these."""
    folder, states = VERSION_1.with_name("version_2"), isg.all_states(9)
    recorded, saved = np.load(folder / "recorded.npz"), isg.load(folder / "models.h5")
    for name in ("frontier", "made", "pixelcnn"):
        assert saved[name].log_prob(states, T=4).numpy() == pytest.approx(recorded[name], abs=1e-4)
    assert saved["cvae"].encode(states, T=4).numpy() == pytest.approx(recorded["cvae"], abs=1e-4)
    assert saved["classifier"].probabilities(states) == pytest.approx(recorded["classifier"], abs=1e-5)
    assert saved["confusion"].shares.value.sum() == pytest.approx(2) and saved["overlap"].T.tolist() == [3, 4]


def test_version_4_files_open_whole():
    folder = VERSION_1.with_name("version_4")
    recorded, saved = np.load(folder / "recorded.npz"), isg.load(folder / "results.h5")
    for name in ("range", "tied", "cavity"):
        spins = recorded["spins"][:, : saved[name].ham.n]
        assert saved[name].log_prob(spins, T=3).numpy() == pytest.approx(recorded[name], abs=1e-3)
    assert (saved["thermo"].energy / saved["thermo"].magnetization).error == pytest.approx(recorded["ratio_error"])
    assert saved["trajectory"].energy == pytest.approx(recorded["energy"]) and saved["ground_state"].proven
    assert saved["trajectory"].ham.lattice is not None and saved["structure"].order.value > 0


def test_every_other_kind_in_version_2_gives_the_same_numbers():
    folder, states = VERSION_1.with_name("version_2"), isg.all_states(9)
    recorded, saved = np.load(folder / "other_kinds.npz"), isg.load(folder / "other_kinds.h5")
    models = ("local_rbm", "labelled_rbm", "exact_rbm", "frontier", "one_layer")
    found = {name: saved[name].log_prob(states, T=4).numpy() for name in models}
    for name in ("samples", "weighted_samples"):
        heat = isg.measure(saved[name]).specific_heat
        found |= {name: heat.value, f"{name}_error": heat.error}
    found |= {
        "hamiltonian": saved["hamiltonian"].energy(states),
        "thermo": saved["thermo"].free_energy.value,
        "moments": saved["moments"].correlations,
        "comparison": saved["comparison"].to_frame().value.to_numpy(),
        "cvae": saved["cvae"].encode(states[::16], T=4).numpy(),
    }
    for name, values in found.items():
        assert values == pytest.approx(recorded[name], abs=1e-5), name
    assert saved["estimate"] == isg.Estimate(1.5, 0.25)


@pytest.mark.parametrize("name", ["rbm", "van"])
def test_a_checkpoint_of_version_2_resumes_to_the_same_model(name, tmp_path):
    folder = VERSION_1.with_name("version_2")
    saved, path = isg.load(folder / "other_kinds.h5"), shutil.copy(folder / f"checkpoint_{name}.h5", tmp_path)
    options = {"steps": 20, "seed": 0, "device": "cpu", "checkpoint": path}
    if name == "rbm":
        model = isg.RBM(4).fit(saved["samples"], **options)
    else:
        model = isg.VAN(saved["hamiltonian"], hidden=1).fit(4, check=False, **options)
    recorded = np.load(folder / "other_kinds.npz")[f"finished_{name}"]
    assert model.log_prob(isg.all_states(9), T=4).numpy() == pytest.approx(recorded, abs=0.01)


@pytest.mark.parametrize("model", [isg.CVAE("dense", latent=3), isg.CVAE("convolutional", 3, regularised=True)])
def test_published_autoencoders_come_back(model, tmp_path):
    isg.save(model.fit(isg.monte_carlo(isg.square(4), 3, 50, seed=0), steps=3, device="cpu"), tmp_path / "cvae.h5")
    assert np.array_equal(isg.load(tmp_path / "cvae.h5").sample(50, seed=0).spins, model.sample(50, seed=0).spins)


def test_files_that_cannot_be_read(tmp_path):
    path = tmp_path / "file.h5"
    with pytest.raises(FileNotFoundError):
        isg.load(path)
    path.write_text("1 -1 1\n")
    with pytest.raises(ValueError, match="not an HDF5 file"):
        isg.load(path)
    h5py.File(path, "w").close()
    with pytest.raises(ValueError, match="did not write"):
        isg.load(path)
    isg.save(HAM, path)
    with h5py.File(path, "a") as file:
        file.attrs["version"] = 99
    with pytest.raises(ValueError, match=r"newer format.*Upgrade"):
        isg.load(path)


def test_truncation_and_damage_are_never_read_as_data(tmp_path):
    path, samples = tmp_path / "file.h5", isg.monte_carlo(isg.square(16), 4, 2000, seed=0)
    isg.save(samples, path)
    whole = path.read_bytes()
    for length in np.linspace(8, len(whole) - 1, 12).astype(int):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated or damaged"):
            isg.load(path)
    damaged = bytearray(whole)
    with h5py.File(io.BytesIO(whole)) as file:
        damaged[file["object/up/0"].id.get_chunk_info(0).byte_offset] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(ValueError, match="truncated or damaged"):
        isg.load(path)


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "file.h5"
    isg.save(HAM, path)
    with pytest.raises(TypeError, match="cannot be saved"):
        isg.save({"fine": HAM, "not": object()}, path)
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left.*unchanged"):
        isg.save(isg.square(4), path)
    assert isg.load(path) == HAM and list(tmp_path.iterdir()) == [path]


def test_a_write_that_the_system_cuts_short_and_fingerprints_across_processes(tmp_path):
    path = tmp_path / "file.h5"
    isg.save(HAM, path)
    script = f"""
import resource, ising_nb as isg
from ising_nb.core.fingerprints import fingerprint
print(fingerprint([isg.square(3), {{"a", "b"}}]))
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
isg.save(isg.square(100), {str(path)!r})
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert "Could not write" in run.stderr and run.stdout.strip() == fingerprint([isg.square(3), {"b", "a"}])
    assert isg.load(path) == HAM and list(tmp_path.iterdir()) == [path]
