"""Finding the files that a folder stands for. None is passed over unsaid."""

import os
from collections.abc import Collection
from pathlib import Path

import click

from phasefast._cli.terminal import warn

_NAMED = 5


def find(path: Path, endings: Collection[str], kind: str) -> list[Path]:
    """The files with these endings anywhere under a folder, hidden ones aside; or the one named."""
    if not path.is_dir():
        return [path]

    def refuse(error: OSError) -> None:
        raise click.ClickException(f"cannot read {error.filename}: {error.strerror}")

    found: list[Path] = []
    skipped: list[Path] = []
    for folder, folders, names in path.walk(on_error=refuse, follow_symlinks=True):
        for name in list(folders):
            if name.startswith("."):
                folders.remove(name)
            elif any(map((folder / name).samefile, _up_to(folder, path))):
                warn(f"skipped {folder / name}, a link to a folder that holds it")
                folders.remove(name)
        for file in (folder / name for name in names if not name.startswith(".")):
            (found if file.suffix.lower() in endings else skipped).append(file)
    if not found:
        raise click.ClickException(f"{path} holds no {kind} files")
    if skipped:
        listed = ", ".join(os.fspath(file.relative_to(path)) for file in sorted(skipped)[:_NAMED])
        more = f" and {len(skipped) - _NAMED} more" if len(skipped) > _NAMED else ""
        warn(f"skipped in {path}, since their names are not those of {kind} files: {listed}{more}")
    return sorted(found)


def _up_to(folder: Path, top: Path) -> list[Path]:
    """The folder, those by which it was reached, and those that really hold the top one."""
    return [
        folder,
        *(top / parent for parent in folder.relative_to(top).parents),
        *top.resolve().parents,
    ]
