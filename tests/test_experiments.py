"""Runs each of examples/experiments for a few steps, on synthetic recordings."""

import importlib
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

torch = pytest.importorskip("torch")

import phasefast as pf  # noqa: E402

RATE = 2000
SMALL = f"--rate {RATE} --seeds 2 --steps 3 --batch 2 --width 4 --clip 512"


@pytest.fixture(autouse=True)
def scripts(monkeypatch):
    """Makes the scripts importable, and undoes what they set for the whole process."""
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "examples" / "experiments")
    monkeypatch.delitem(sys.modules, "recordings", raising=False)  # benchmarks/ has one too
    monkeypatch.setattr(pf, "set_num_threads", lambda n: None)
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def tone(hz, seconds=1.0, rate=RATE):
    return 0.2 * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)


def hiss(seed, seconds=1.0):
    return 0.1 * np.random.default_rng(seed).standard_normal(round(seconds * RATE))


def write(path, samples, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate)
    return path


@pytest.fixture
def speech(tmp_path):
    """Speaker i is a tone of 100 * (i + 1) Hz. The files are in stereo, at twice the rate."""
    for speaker, take in np.ndindex(4, 2):
        voice = tone(100 * (speaker + 1), rate=2 * RATE)
        write(tmp_path / "speech" / f"s{speaker}_{take}.flac", np.c_[voice, voice], 2 * RATE)
    return [tmp_path / "speech", write(tmp_path / "noise.wav", hiss(0, 3))]


@pytest.fixture
def songs(tmp_path):
    for i, song in enumerate(["train/a", "train/b", "test/c"]):
        stems = {"vocals": tone(100 * (i + 1)), "drums": hiss(i), "bass": tone(40)}
        for name, samples in {**stems, "mixture": sum(stems.values())}.items():
            write(tmp_path / "songs" / song / f"{name}.wav", samples)
    return [tmp_path / "songs"]


def invoke(script, paths, options=""):
    arguments = [*map(str, paths), *SMALL.split(), *options.split()]
    return CliRunner().invoke(
        importlib.import_module(script).main, arguments, catch_exceptions=False
    )


def table(result, keys=1):
    """The mean in each cell, by the first `keys` cells of its row."""
    assert result.exit_code == 0, result.output
    lines = [line for line in result.stdout.splitlines() if line.startswith("|")]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]
    means = {", ".join(row[:keys]): [float(c.split()[0]) for c in row[keys:]] for row in rows}
    assert np.isfinite(list(means.values())).all()
    return means


def pitch(samples):
    return round(np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples))


@pytest.mark.parametrize("name", ["{label}_ann_{take}.wav", "{label}/speaker{take}_nohash_0.wav"])
def test_the_classifier_learns_to_tell_two_tones_apart(tmp_path, name):
    for label, take in np.ndindex(2, 8):
        samples = tone((150, 600)[label], 0.3) + 0.2 * hiss(take, 0.3)
        write(tmp_path / name.format(label=label, take=take), samples)
    result = invoke("augment_classifier", [tmp_path], "--seeds 1 --steps 50 --batch 8 --width 8")
    assert table(result) == {"None": [100, 100], "Rotation": [100, 100], "Difference": [0, 0]}


@pytest.mark.parametrize("data", ["speech", "songs"])
def test_the_wave_u_net_runs_and_repeats(data, request):
    paths = request.getfixturevalue(data)
    first, second = (table(invoke("augment_wave_u_net", paths, "--levels 2")) for _ in range(2))
    assert first == second
    assert first["None"] != first["Rotation"]


def test_a_seeds_two_runs_differ_only_in_the_rotation():
    x, seen = torch.from_numpy(hiss(0))[None], []

    def run(rotation, seed):
        seen.append((torch.equal(rotation(x), x), torch.rand(1).item()))
        return [0.0]

    importlib.import_module("training").compare_augmentation(run, ["Score"], 2)
    unchanged, draws = zip(*seen, strict=True)
    assert unchanged == (True, False, True, False)
    assert draws[0] == draws[1] != draws[2] == draws[3]


@pytest.fixture
def talkers(tmp_path):
    """Talker i is a tone of 80 * (i + 1) Hz. Those of 160, 480, 800 and 1120 Hz are held out."""
    for i in range(14):
        write(tmp_path / "talkers" / f"{i:02}-0.flac", tone(80 * (i + 1), rate=4000), 4000)
    return tmp_path / "talkers"


def test_a_network_learns_in_each_way_and_runs_behind_misi_as_it_was_trained(talkers, tmp_path):
    options = "--rate 4000 --seeds 1 --steps 12 --clip 256 --n-fft 256 --learning-rate 0.1"
    scores = table(invoke("train_separator", [talkers, "--save", tmp_path / "kept"], options))
    assert len(scores) == len(list((tmp_path / "kept").iterdir())) == 3
    as_trained, over_the_first, classic, *_ = scores["through MISI"]
    assert classic == pytest.approx(as_trained, abs=0.011)  # as printed, to 0.01 dB
    first = scores["for the mixture's phase"][0]
    assert over_the_first == pytest.approx(as_trained - first, abs=0.021)
    assert all(row[0] > 0.5 for row in scores.values())  # an untrained one leaves the mixture


def test_the_separator_is_scored_on_talkers_that_it_never_heard(talkers):
    recordings = importlib.import_module("recordings")
    seen, unseen = recordings.load_talkers([talkers], 4000)
    pairs = [[2 * pitch(x[0]) for x in pair] for pair in recordings.talker_pairs(unseen, 4000)]
    assert pairs == [[160, 480], [800, 1120]]
    assert {2 * pitch(talker) for talker in seen} == {*range(80, 1121, 80)} - {160, 480, 800, 1120}


@pytest.mark.parametrize(
    ("data", "seen", "unseen"), [("speech", {100, 300, 400}, {200}), ("songs", {100, 200}, {300})]
)
def test_no_test_voice_is_trained_on(data, seen, unseen, request):
    folder, *noise = request.getfixturevalue(data)
    mixtures = importlib.import_module("recordings").load_mixtures(folder, noise, RATE)
    batch = mixtures.batch(50, 1000, np.random.default_rng(0))
    assert set(map(pitch, batch[:, 0])) == seen
    assert set(map(pitch, mixtures.test[:, 0])) == unseen


def test_unfit_data_gets_a_message(speech, tmp_path):
    def message(script, *paths):
        result = invoke(script, paths)
        assert result.exit_code != 0
        return result.output

    folder, noise = speech
    assert "no song with a file named vocals" in message("augment_wave_u_net", folder)
    assert "six speakers are needed" in message("train_separator", folder)
    assert "--device" in message("train_separator", folder, "--device", "abacus")
    silence = write(tmp_path / "one" / "ann.wav", np.zeros(100))
    assert f"{silence} is silent" in message("augment_wave_u_net", folder, silence)
    assert "two speakers are needed" in message("augment_wave_u_net", silence.parent, noise)
    assert "is not named LABEL_SPEAKER_TAKE" in message("augment_classifier", folder)
    noise.write_text("not audio")
    assert f"cannot read {noise}" in message("augment_wave_u_net", *speech)
