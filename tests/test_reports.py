"""The scripts that make the manual's tables, on a synthetic song."""

import numpy as np
import pytest
import quality
import soundfile
import talk
import which_method
from click.testing import CliRunner
from support import voices


@pytest.fixture(scope="module")
def songs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("songs")
    for j, voice in enumerate(voices(2, 5)):
        soundfile.write(folder / f"{j}.wav", np.c_[voice, np.roll(voice, j)], 16000, "FLOAT")
    return str(folder)


def rows(script, *arguments):
    """The first cell after each name, from the first table that has it."""
    result = CliRunner().invoke(script.main, arguments, catch_exceptions=False)
    cells = [line[2:-2].split(" | ") for line in result.output.splitlines() if " | " in line]
    return {name: first for name, first, *_ in reversed(cells)}


def test_the_reports_agree(songs):
    exact = {name: cell.split(" / ")[0] for name, cell in rows(quality, songs).items()}
    assert rows(talk, songs)["Wiener"].split(" / ")[0] == exact["Wiener"]
    gain = float(exact["MISI"]) - float(exact["Wiener"])
    assert gain > 3
    assert float(rows(which_method, songs)["MISI"]) == pytest.approx(gain, abs=0.15)


def test_the_stereo_error_of_a_known_rotation():
    stems = voices(2)[:, None].repeat(2, 1)
    turned = np.stack([stems[:, 0], -stems[:, 1]], 1)
    assert quality.stereo_phase_errors(stems, turned, {}) == pytest.approx([180, 180], abs=1e-3)
