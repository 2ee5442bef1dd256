"""Running the commands, and making files for them."""

import json

import numpy as np
import soundfile
from click.testing import CliRunner

from phasefast._cli.group import phasefast


def invoke(*arguments):
    return CliRunner().invoke(phasefast, list(map(str, arguments)), catch_exceptions=False)


def run(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 0, result.output
    return result


def figures(*arguments):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(run(*arguments, "--json").stdout, parse_constant=refuse)


def refusal(*arguments):
    """The one line with which a command fails."""
    result = invoke(*arguments)
    assert result.exit_code == 1, result.output
    (line,) = result.output.splitlines()
    return line


def write(path, samples, rate=16000, subtype="FLOAT", **options):
    """From `([channels,] samples)`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.transpose(samples), rate, subtype, **options)
    return path


def read(path):
    return soundfile.read(path)[0].T


def contents(folder):
    """Everything under a folder, hidden files too."""
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def is_picture(path):
    from matplotlib.image import imread

    return imread(path)[..., :3].std() > 0.05
