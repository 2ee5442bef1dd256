import numpy as np
import pytest
from commands import contents, figures, is_picture, read, refusal, run, write
from support import voices

import phasefast as pf

STEMS = voices(2)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """One example is a file, and the other a folder."""
    root = tmp_path_factory.mktemp("learn")
    write(root / "high 声" / "a.wav", STEMS[1, :8000])
    write(root / "high 声" / "b.wav", [STEMS[1, 8000:]] * 2)
    examples = write(root / "low.wav", STEMS[0]), root / "high 声"
    found = figures("learn", *examples, "-o", root / "m.npz", "--components", 12, "--seed", 0)
    assert found["sources"] == ["low", "high 声"]
    return root / "m.npz"


@pytest.mark.parametrize(
    "flags", [[], ["--then", "pu-iter"], ["--method", "complex"], ["--method", "complex-is"]]
)
def test_learned_sources_are_separated(tmp_path, model, flags):
    mixture = write(tmp_path / "mix.flac", STEMS.sum(0), subtype="PCM_24")
    run("separate", mixture, model, "-o", tmp_path, *flags)
    sources = np.array([read(tmp_path / name) for name in ("low.flac", "high 声.flac")])
    np.testing.assert_allclose(sources.sum(0), STEMS.sum(0), atol=1e-5)
    assert pf.metrics.si_sdr(STEMS, sources).min() > 6


def test_one_source_gets_a_residual_and_its_name_stays_in_the_folder(tmp_path):
    from phasefast import nmf

    nmf.learn({"../a": STEMS[0]}, sample_rate=16000, n_iter=5).save(tmp_path / "m.npz")
    inputs = write(tmp_path / "mix.wav", STEMS.sum(0)), tmp_path / "m.npz"
    run("separate", *inputs, "-o", tmp_path / "out", "--plot", tmp_path / "a.png")
    assert contents(tmp_path / "out") == [".._a.wav", "residual.wav"]
    assert is_picture(tmp_path / "a.png")


def test_misfits_are_named(tmp_path, model):
    a, b = write(tmp_path / "a.wav", STEMS[0]), write(tmp_path / "b.wav", STEMS[1], 8000)
    out = "-o", tmp_path / "out"
    assert "b.wav is at 8000 Hz" in refusal("learn", a, b, *out)
    assert "second source named a" in refusal("learn", a, a, *out)
    assert "c.wav is silent" in refusal("learn", write(tmp_path / "c.wav", np.zeros(9)), *out)
    assert "learned at 16000 Hz" in refusal("separate", b, model, *out)
    assert "a.wav is not a phasefast model" in refusal("separate", b, a, *out)
    assert "out" not in contents(tmp_path)
