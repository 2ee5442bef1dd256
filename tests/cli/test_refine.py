import numpy as np
import pytest
import soundfile
from commands import contents, figures, is_picture, read, refusal, run, write
from refining import score, spoiled
from support import voices

from phasefast._cli import segments
from phasefast._cli.separators import SEPARATORS

STEMS = voices(3, 2.0)
SPOILED = spoiled(STEMS, 1024)


def arguments(folder, stems, mixture=None):
    paths = [write(folder / f"$声 {j}_$.wav", stem) for j, stem in enumerate(stems)]
    mixture = STEMS.sum(0) if mixture is None else mixture
    return "refine", write(folder / "mix.wav", mixture), *paths, "-o", folder / "out"


def results(folder):
    return np.array([read(path) for path in sorted((folder / "out").iterdir())])


@pytest.mark.parametrize("kind", SPOILED)
def test_the_default_sums_to_the_mixture_and_makes_no_stem_worse(tmp_path, kind):
    given = SPOILED[kind]
    run(*arguments(tmp_path, given))
    sources, true = results(tmp_path), STEMS[: len(given)]
    assert len(sources) == 3 + (kind == "binary masks")  # some bins are in none of those masks
    np.testing.assert_allclose(sources.sum(0), STEMS.sum(0), atol=1e-5)
    change = score(true, sources[: len(given)]) - score(true, given)
    assert change.min() > -0.1
    if kind.startswith(("true", "noise")) or "bands" in kind:
        assert change.mean() > 1


@pytest.mark.parametrize(("kept", "level"), [(1, 1), (2, 1), (2, 0.03)])
def test_what_is_left_out_becomes_the_residual(tmp_path, kept, level):
    rest = level * STEMS[kept:].sum(0)
    command = arguments(tmp_path, STEMS[:kept], STEMS[:kept].sum(0) + rest)
    assert figures(*command, "--plot", tmp_path / "a.png")["residual"].endswith("residual.wav")
    np.testing.assert_allclose(results(tmp_path), [*STEMS[:kept], rest], atol=1e-6)
    assert is_picture(tmp_path / "a.png")


def test_normalised_stems_get_their_levels_back(tmp_path):
    run(*arguments(tmp_path, STEMS * [[2], [3], [2.5]]))
    np.testing.assert_allclose(results(tmp_path), STEMS, atol=1e-5)


@pytest.mark.parametrize("method", ["share", *SEPARATORS])
def test_every_method_sums_to_the_mixture_across_segments(tmp_path, monkeypatch, method):
    monkeypatch.setattr(segments, "SEGMENT", 1)
    given = SPOILED["true magnitudes, mixture's phase"]
    run(*arguments(tmp_path, given), "--method", method, "--n-fft", 512)
    np.testing.assert_allclose(results(tmp_path).sum(0), STEMS.sum(0), atol=1e-5)
    assert score(STEMS, results(tmp_path)).min() > 4


def test_a_codecs_difference_in_length_just_works(tmp_path):
    assert run(*arguments(tmp_path, [STEMS[0, :-7], np.r_[STEMS[1], 0, 0], STEMS[2]])).stderr == ""
    np.testing.assert_allclose(results(tmp_path)[:, :-1024], STEMS[:, :-1024], atol=1e-6)


def test_each_stem_keeps_its_format_and_a_misfit_is_named(tmp_path):
    command = arguments(tmp_path, STEMS[:2])
    assert "b.wav is at 8000 Hz" in refusal(*command, write(tmp_path / "b.wav", STEMS[2], 8000))
    assert "c.wav has 2 channel" in refusal(*command, write(tmp_path / "c.wav", STEMS[:2]))
    assert "both be named" in refusal(*command, command[2])
    assert "out" not in contents(tmp_path)
    run(*command, write(tmp_path / "d.flac", STEMS[2], subtype="PCM_16"))
    assert soundfile.info(tmp_path / "out" / "d.flac").subtype == "PCM_16"
    assert len(contents(tmp_path / "out")) == 3


@pytest.mark.parametrize("pattern", ["song", "song/*"])
def test_the_mixture_is_not_taken_for_one_of_its_stems(tmp_path, pattern):
    mixture = arguments(tmp_path / "song", STEMS)[1]
    run("refine", mixture, *tmp_path.glob(pattern), "-o", tmp_path / "out")
    np.testing.assert_allclose(results(tmp_path), STEMS, atol=1e-6)
    assert "no other stem" in refusal("refine", mixture, mixture, "-o", tmp_path / "other")


def test_lossy_stems_sum_to_the_mixture_only_as_floats(tmp_path):
    command = *arguments(tmp_path, STEMS[:2]), write(tmp_path / "a.ogg", STEMS[2], subtype="VORBIS")
    assert run(*command, "--float").stderr == ""
    np.testing.assert_allclose(results(tmp_path).sum(0), STEMS.sum(0), atol=1e-5)
    assert "will not quite sum" in run(*command, "--force").stderr
