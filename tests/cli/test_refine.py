import re

import numpy as np
import pytest
import soundfile
from commands import contents, figures, is_picture, read, refusal, run, write
from refining import late, score, spoiled
from support import voices

STEMS = voices(3, 2.0)
SPOILED = spoiled(STEMS, 1024)


def arguments(folder, stems, mixture=None):
    paths = [write(folder / f"$声 {j}_$.wav", stem) for j, stem in enumerate(stems)]
    mixture = STEMS.sum(0) if mixture is None else mixture
    return "refine", write(folder / "mix.wav", mixture), *paths, "-o", folder / "out"


def results(folder):
    return np.array([read(path) for path in sorted((folder / "out").iterdir())])


def test_masked_stems_gain_and_sum_to_the_mixture(tmp_path):
    given = SPOILED["true magnitudes, mixture's phase"]
    found = figures(*arguments(tmp_path, given))
    assert (found["cause"], found["method"]) == ("masks", "misi")
    np.testing.assert_allclose(results(tmp_path).sum(0), STEMS.sum(0), atol=1e-5)
    assert (score(STEMS, results(tmp_path)) - score(STEMS, given)).mean() > 1


def test_late_stems_are_lined_up(tmp_path):
    done = run(*arguments(tmp_path, late(STEMS, [1, 0, 1105])))
    assert "moved 1105 sample(s) earlier" in done.stdout
    np.testing.assert_array_equal(results(tmp_path), STEMS)


@pytest.mark.parametrize("surplus", [STEMS.sum(0), STEMS[1] + STEMS[2]])
def test_a_surplus_stem_is_named(tmp_path, surplus):
    message = refusal(*arguments(tmp_path, STEMS), write(tmp_path / "extra.wav", surplus))
    assert re.search(r"extra\.wav is .*; leave it out", message)
    assert "out" not in contents(tmp_path)


@pytest.mark.parametrize(
    ("ending", "subtype"), [("mp3", "MPEG_LAYER_III"), ("ogg", "VORBIS"), ("flac", "PCM_16")]
)
@pytest.mark.parametrize("mixed_after_coding", [False, True])
def test_good_stems_keep_their_bytes(tmp_path, ending, subtype, mixed_after_coding):
    paths = [write(tmp_path / f"{j}.{ending}", s, subtype=subtype) for j, s in enumerate(STEMS)]
    mixture = sum(map(read, paths)) if mixed_after_coding else STEMS.sum(0)
    done = run("refine", write(tmp_path / "mix.wav", mixture), *paths, "-o", tmp_path / "out")
    assert done.stdout.count("unchanged") == 3
    for path in paths:
        assert (tmp_path / "out" / path.name).read_bytes() == path.read_bytes()


def test_a_residual_that_would_clip_does_not_turn_the_stems_down(tmp_path):
    loud = STEMS * np.float32(0.9 / np.abs(STEMS).max())
    master = loud.sum(0) * np.linspace(0.3, 0, loud.shape[1], dtype="float32")
    paths = [write(tmp_path / f"{j}.wav", stem) for j, stem in enumerate(loud)]
    mixture = write(tmp_path / "mix.flac", master, subtype="PCM_24")
    assert figures("refine", mixture, *paths, "-o", tmp_path / "out")["cause"] == "mastering"
    sources = results(tmp_path)
    assert np.abs(sources[3]).max() > 1
    np.testing.assert_array_equal(sources[:3], loud)
    np.testing.assert_allclose(sources.sum(0), master, atol=1e-6)


def test_an_unknown_cause_is_said(tmp_path):
    done = run(*arguments(tmp_path, STEMS, np.tanh(2 * STEMS.sum(0)) / 2))
    assert "no known cause" in done.stderr
    np.testing.assert_array_equal(results(tmp_path)[:3], STEMS)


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


def test_a_separator_is_spelt_with_hyphens(tmp_path):
    command = arguments(tmp_path, SPOILED["true magnitudes, mixture's phase"])
    assert figures(*command, "--method", "pu-iter", "--n-fft", 512)["method"] == "pu-iter"
    np.testing.assert_allclose(results(tmp_path).sum(0), STEMS.sum(0), atol=1e-5)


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
    assert run(*command, "--float", "--no-residual").stderr == ""
    np.testing.assert_allclose(results(tmp_path).sum(0), STEMS.sum(0), atol=1e-5)
    late_ogg = write(tmp_path / "b.ogg", np.pad(STEMS[2], (50, 0)), subtype="VORBIS")
    assert "will not quite sum" in run(*arguments(tmp_path, STEMS[:2]), late_ogg, "--force").stderr
