"""The `phasefast` command, whose libraries come with the `cli` extra."""

import sys
from collections.abc import Sequence
from importlib.util import find_spec

_LIBRARIES = ("av", "click", "matplotlib", "msgspec", "soundfile", "tqdm")


def main(arguments: Sequence[str] | None = None, *, standalone_mode: bool = True) -> None:
    if missing := [name for name in _LIBRARIES if not find_spec(name)]:
        sys.exit(f"Error: the commands need {', '.join(missing)}: pip install 'phasefast[cli]'")
    from phasefast._cli.group import phasefast

    phasefast(arguments, standalone_mode=standalone_mode)
