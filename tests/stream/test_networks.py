"""The example and the benchmark that run a network, behind a small one with GTCRN's interface."""

import subprocess
import sys

import librosa
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from support import noise, relative_error, voices

pytest.importorskip("onnxruntime")
onnx = pytest.importorskip("onnx")


@pytest.fixture
def network(tmp_path):
    """Its speech is a running mean of the frames, so it is wrong without its state."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        mean (float[1, 257, 1, 2] mix, float[1, 257, 1, 2] cache)
            => (float[1, 257, 1, 2] enh, float[1, 257, 1, 2] cache_out) {
            enh = Mean(mix, mix, mix, cache)
            cache_out = Identity(enh)
        }
    """)
    onnx.save(model, tmp_path / "mean.onnx")
    return str(tmp_path / "mean.onnx")


def own_output(x):
    framing = {
        "n_fft": 512,
        "hop_length": 256,
        "window": lambda n: np.sin(np.pi * np.arange(n) / n),
    }
    X, state = librosa.stft(x, **framing), 0
    for t in range(X.shape[-1]):
        X[..., t] = state = (3 * X[..., t] + state) / 4
    return librosa.istft(X, length=x.shape[-1], **framing)


def denoise(root, network, folder, x, rate):
    soundfile.write(folder / "noisy.wav", x.T, rate, "FLOAT")
    command = [
        root / "examples" / "live_denoise.py",
        "--network",
        network,
        "noisy.wav",
        "clean.wav",
    ]
    return subprocess.run([sys.executable, *command], cwd=folder, capture_output=True, text=True)


def test_the_example_gives_each_channel_the_networks_output(pytestconfig, network, tmp_path):
    x = 0.1 * noise(2, 256 * 40, dtype="float32")
    done = denoise(pytestconfig.rootpath, network, tmp_path, x, 16000)
    assert done.returncode == 0, done.stderr
    assert relative_error(soundfile.read(tmp_path / "clean.wav")[0].T, own_output(x)) < 1e-5


def test_the_example_refuses_another_rate(pytestconfig, network, tmp_path):
    done = denoise(pytestconfig.rootpath, network, tmp_path, noise(1, 1000), 44100)
    assert "needs 16000 Hz, but the audio is at 44100 Hz" in done.stderr
    assert not (tmp_path / "clean.wav").exists()


def test_the_benchmark_compares_with_the_own_output(network, tmp_path):
    pytest.importorskip("pystoi")
    import networks

    paths = [str(tmp_path / name) for name in ("speech.wav", "noise.wav")]
    for path, x in zip(paths, (voices(1, 2)[0], noise(32000)), strict=True):
        soundfile.write(path, x, 16000, "FLOAT")
    arguments = [paths[0], "--noise", paths[1], "--network", network, "sqrt_hann", "--seconds=2"]
    result = CliRunner().invoke(
        networks.main, [*arguments, "--separator=misi"], catch_exceptions=False
    )
    cells = [line[2:-2].split(" | ") for line in result.output.splitlines() if " | " in line]
    gains = {name: gain for name, _, gain in cells}
    assert float(gains["exact"].split(" / ")[0]) > 3
    assert gains["mean, complex"] == "+0.00 / +0.000"
