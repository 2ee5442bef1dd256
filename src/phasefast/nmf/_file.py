"""The `.npz` file of a model. docs/nmf.md describes it, and every version must stay readable."""

import io
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from phasefast._runtime.arrays import Array

type FilePath = str | os.PathLike[str]

FORMAT, VERSION = "phasefast.nmf", 1

#: For each field, its number of axes and numpy's letters for the kinds of type that it may have.
_FIELDS = {
    "format": (0, "U"),
    "version": (0, "iu"),
    "sample_rate": (0, "iuf"),
    "n_fft": (0, "iu"),
    "hop_length": (0, "iu"),
    "window": (1, "f"),
    "center": (0, "b"),
    "pad_mode": (0, "U"),
    "beta": (0, "iu"),
    "dictionary": (2, "f"),
    "components": (1, "iu"),
    "names": (1, "U"),
}

#: The fields that are `Model`'s arguments as they stand.
_SETTINGS = ("sample_rate", "beta", "n_fft", "hop_length", "window", "center", "pad_mode")


def as_path(path: FilePath) -> Path:
    try:
        return Path(path)
    except TypeError:
        raise TypeError(f"path must be a file's name, but is {path!r}") from None


def write(
    path: Path, dictionaries: Sequence[Array], names: Sequence[str] | None, settings: dict[str, Any]
) -> None:
    fields = {
        **{name: settings[name] for name in _SETTINGS},
        "dictionary": np.concatenate(dictionaries, axis=1),
        "components": [dictionary.shape[1] for dictionary in dictionaries],
        "names": np.array(names or (), str),
    }
    _write_fields(path, fields)


def read(path: Path) -> dict[str, Any]:
    """The arguments of the `Model` that was written."""
    fields = _read_fields(path)
    sizes, dictionary = fields["components"].tolist(), fields["dictionary"]
    if min(sizes, default=0) < 1 or sum(sizes) != dictionary.shape[1]:
        reason = f"components is {sizes}, but dictionary has {dictionary.shape[1]} columns"
        raise damaged(path, reason)
    return {
        **{name: fields[name] for name in _SETTINGS},
        "dictionaries": np.split(dictionary, np.cumsum(sizes[:-1], dtype=int), axis=1),
        "names": fields["names"].tolist() or None,
        "win_length": len(fields["window"]),
    }


def _write_fields(path: Path, fields: dict[str, Any]) -> None:
    """Whatever fails, and whenever, `path` holds either what it held or the whole new file."""
    destination = path.resolve()  # a symbolic link stays one
    draft = destination.parent / f".phasefast-{os.urandom(8).hex()}.tmp"
    try:
        with draft.open("xb") as file:
            if destination.is_file():
                draft.chmod(destination.stat().st_mode)
            np.savez(file, format=FORMAT, version=VERSION, **fields)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(destination)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def _read_fields(path: Path) -> dict[str, Any]:
    """The fields, each of the right kind. Those with no axes become Python's own types."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise ValueError(f"{path} is not a phasefast model: it is not an .npz file")
        file.seek(0)
        try:
            with zipfile.ZipFile(file) as archive:
                stored = {
                    name: _read_member(archive, f"{name}.npy")
                    for name in _FIELDS
                    if f"{name}.npy" in archive.namelist()
                }
        except Exception as error:  # zipfile, zlib and numpy's parser share no narrower base
            raise damaged(path, error) from error

    def field(name: str) -> Any:
        array: Array | None = stored.get(name)
        if array is None:
            raise damaged(path, f"it has no field {name!r}")
        if array.ndim != _FIELDS[name][0] or array.dtype.kind not in _FIELDS[name][1]:
            raise damaged(path, f"its field {name!r} is {array.dtype} of shape {array.shape}")
        return array if array.ndim else array.item()

    if str(stored.get("format")) != FORMAT:
        raise ValueError(
            f"{path} is not a phasefast model: it is an archive with no format={FORMAT!r}"
        )
    if field("version") != VERSION:
        raise ValueError(
            f"{path} has format version {field('version')}, but this phasefast reads version "
            f"{VERSION}; upgrade phasefast, or learn the model again"
        )
    return {name: field(name) for name in _FIELDS}


def _read_member(archive: zipfile.ZipFile, name: str) -> Array:
    """zipfile checks a member's CRC only at its end, and a damaged header stops numpy short."""
    return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)


def damaged(path: Path, reason: object) -> ValueError:
    return ValueError(f"{path} is truncated or damaged, and cannot be read as a model: {reason}")
