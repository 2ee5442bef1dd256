"""Learning a model, and its file."""

import os
import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import noise, relative_error

import phasefast as pf


def version_1():
    """Written from the table in docs/nmf.md. Users have such files: never change this."""
    return {
        "format": np.array("phasefast.nmf"),
        "version": np.int64(1),
        "sample_rate": np.float64(8000),
        "n_fft": np.int64(8),
        "hop_length": np.int64(2),
        "window": np.array([0.25, 0.5, 1, 1, 0.5, 0.25]),
        "center": np.bool_(True),
        "pad_mode": np.array("reflect"),
        "beta": np.int64(0),
        "dictionary": np.float32([[1, 0, 0], [0.5, 1, 0], [0, 0, 0], [0, 0, 0.5], [0, 0, 1]]),
        "components": np.array([2, 1]),
        "names": np.array(["low", "aigu é"]),
    }


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "model.npz"
    np.savez(path, **version_1())
    return path


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_version_1_opens_and_separates(path, save):
    save(path, **version_1(), notes="other fields are ignored")
    model = pf.nmf.load(path)
    assert (model.sample_rate, model.beta, model.names) == (8000, 0, ("low", "aigu é"))
    framing = model.framing
    assert framing.pop("window").tolist() == [0.25, 0.5, 1, 1, 0.5, 0.25]
    assert framing == {
        "n_fft": 8,
        "hop_length": 2,
        "win_length": 6,
        "center": True,
        "pad_mode": "reflect",
    }
    assert [d.tolist() for d in model.dictionaries] == [
        [[1, 0], [0.5, 1], [0, 0], [0, 0], [0, 0]],
        [[0], [0], [0], [0.5], [1]],
    ]
    mixture = np.array([[2], [3j], [0], [1], [2]])
    low, high = pf.nmf.separate(mixture, model, "nmf", sample_rate=8000, then="wiener")
    np.testing.assert_allclose(
        [low[:, 0], high[:, 0]], [[2, 3j, 0, 0, 0], [0, 0, 0, 1, 2]], atol=1e-9
    )


def test_save_writes_the_documented_fields(path):
    pf.nmf.Model.load(path).save(path)
    with np.load(path, allow_pickle=False) as saved:
        assert set(saved) == set(version_1())
        for name, expected in version_1().items():
            np.testing.assert_array_equal(saved[name], expected, strict=True)


@pytest.mark.parametrize(
    "framing",
    [{"n_fft": 15, "center": False}, {"n_fft": 64, "win_length": 40, "window": "hamming"}],
)
def test_a_model_comes_back_as_it_was(tmp_path, dtype, framing):
    stems = noise(2, 500, dtype=dtype)
    model = pf.nmf.learn(stems, sample_rate=22050.5, n_components=3, n_iter=3, **framing)
    model.save(str(tmp_path / "no suffix"))
    assert os.listdir(tmp_path) == ["no suffix"]
    for copy in pf.nmf.load(tmp_path / "no suffix"), pickle.loads(pickle.dumps(model)):
        assert (copy.names, copy.sample_rate, copy.dictionaries[0].dtype) == (None, 22050.5, dtype)
        sources = (pf.nmf.separate(stems[0], m, sample_rate=22050.5) for m in (copy, model))
        assert np.array_equal(*sources)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file(path, monkeypatch, failure):
    def fail(file, **fields):
        file.write(b"PK")
        raise failure

    before = path.read_bytes()
    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(type(failure)):
        pf.nmf.load(path).save(path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


def test_save_keeps_a_link_and_the_permissions(path):
    link = path.with_name("link")
    link.symlink_to(path)
    path.chmod(0o600)
    pf.nmf.load(link).save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600


def test_errors_of_the_file_system_name_the_path(path):
    missing = path.parent / "nowhere" / "model.npz"
    for call in pf.nmf.load, pf.nmf.load(path).save:
        with pytest.raises(FileNotFoundError, match=re.escape(str(missing))):
            call(missing)


@given(share=st.floats(0.001, 0.999), flip=st.integers(1, 255))
def test_a_damaged_file_is_refused_or_unharmed(path, share, flip):
    data, other = bytearray(path.read_bytes()), path.with_name("damaged.npz")
    at = int(share * len(data))
    other.write_bytes(data[:at])
    with pytest.raises(ValueError, match="truncated or damaged"):
        pf.nmf.load(other)
    data[at] ^= flip
    other.write_bytes(data)
    try:
        outcome = np.hstack(pf.nmf.load(other).dictionaries).tolist()
    except ValueError as error:
        outcome = str(error).partition(" is ")[0]
    assert outcome in (str(other), version_1()["dictionary"].tolist())


def test_any_flipped_bit_in_a_large_arrays_header_is_refused(path):
    """A small array is read to its end, and so checked, along with its header."""
    pf.nmf.Model([np.random.default_rng(0).random((257, 8))], sample_rate=8000).save(path)
    data = path.read_bytes()
    start = data.index(b"\x93NUMPY", data.index(b"dictionary.npy"))
    for byte, bit in np.ndindex(128, 8):
        damaged = bytearray(data)
        damaged[start + byte] ^= 1 << bit
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"damaged.*CRC"):
            pf.nmf.load(path)


@pytest.mark.parametrize(
    "write",
    [
        lambda file: None,
        lambda file: file.write(b"RIFF\0\0\0\0WAVE"),
        lambda file: np.save(file, np.ones(3)),
        lambda file: np.savez(file, weights=np.ones(3), version=1),
        lambda file: pickle.dump({}, file),
    ],
)
def test_a_foreign_file_is_refused(path, write):
    with path.open("wb") as file:
        write(file)
    with pytest.raises(ValueError, match="is not a phasefast model"):
        pf.nmf.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2, "dictionary": None}, "format version 2.*upgrade phasefast"),
        ({"window": None}, "no field 'window'"),
        ({"n_fft": 8.0}, "'n_fft' is float64"),
        ({"n_fft": 16}, "n_fft=16 gives 9"),
        ({"components": [2, 2]}, "has 3 columns"),
        ({"components": [4, -1]}, "has 3 columns"),
        ({"dictionary": np.full((5, 3), np.nan)}, "must be finite"),
        ({"names": ["one"]}, "one for each source"),
        ({"names": np.array(["a", "b"], object)}, "allow_pickle=False"),
    ],
)
def test_a_wrong_field_is_named(path, change, message):
    np.savez(path, **{k: v for k, v in {**version_1(), **change}.items() if v is not None})
    with pytest.raises(ValueError, match=message):
        pf.nmf.load(path)


@pytest.mark.parametrize("beta", [2, 1, 0])
def test_learn_finds_a_magnitude_spectrum_at_any_level(beta):
    tone = np.sin(2 * np.pi * 8.3 / 64 * np.arange(2000))
    examples = {"quiet": 1e-25 * tone.astype("f"), "loud stereo": 1e25 * np.float32([tone, tone])}
    options = {"n_components": 1, "n_iter": 40, "n_fft": 64, "center": False}
    model = pf.nmf.learn(examples, sample_rate=8000, beta=beta, **options)
    spectrum = np.abs(pf.stft(tone, **model.framing)).mean(1, keepdims=True)
    assert model.names == tuple(examples)
    for dictionary in model.dictionaries:
        assert relative_error(dictionary, spectrum / spectrum.max()) < 1e-3


def test_the_count_of_iterations_runs_on():
    seen = []
    pf.nmf.learn(noise(2, 300), sample_rate=8000, n_iter=3, callback=lambda i, _: seen.append(i))
    assert seen == list(range(6))


@pytest.mark.parametrize(
    ("examples", "options", "message"),
    [
        ([], {}, "examples is empty"),
        ("voice.wav", {}, "examples must be a list"),
        (noise(300), {}, r"pass \[example\]"),
        (noise(2000, 2), {}, "transpose"),
        ([noise(300), noise(0)], {}, r"examples\[1\] .* no samples"),
        ({"a": noise(300) * np.nan}, {}, r"examples\['a'\] must be finite"),
        ([np.ones(300, "int16")], {}, "integers"),
        ({"a": noise(300)}, {"names": ["b"]}, "keys are the names"),
        (noise(2, 300), {"names": ["a", "a"]}, "different ones"),
        (noise(2, 300), {"sample_rate": 0}, "sample_rate must be at least"),
        (noise(2, 300), {"n_fft": 64, "hop_length": 64}, "gaps"),
        (noise(2, 300), {"pad_mode": lambda *_: None}, "cannot save a function"),
    ],
)
def test_mistakes_are_explained(examples, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pf.nmf.learn(examples, **{"sample_rate": 8000, **options})
