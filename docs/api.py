"""Writes api.md from the docstrings. It needs torch, for `phasefast.torch`."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import phasefast as pf

PAGE = Path(__file__).with_suffix(".md")
HEAD = """# API reference

`python docs/api.py` writes this page from the docstrings. Examples assume `import numpy as np` and
`import phasefast as pf`. [Conventions](conventions.md) has `**framing` and what else holds for
every call."""
MODULES = ("stream", "nmf", "metrics", "torch")


def signature(name: str, member: Any) -> str:
    parts = []
    for parameter in inspect.signature(member).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        text = str(parameter.replace(annotation=parameter.empty))
        if text != "self":
            parts.append(re.sub(r"<class 'numpy\.(\w+)'>", r"np.\1", text))
    return textwrap.fill(f"{name}({', '.join(parts)})", 100, subsequent_indent="    ")


def markdown(member: Any) -> Iterator[str]:
    summary, *sections = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(member) or "")
    yield summary
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            yield f"```pycon\n{text}\n```"
        elif title == "Returns":
            yield f"**Returns** {text}"
        else:
            items = re.sub(r"^(\S.*?) : ", r"- `\1`: ", text, flags=re.M).replace("\n    ", "\n  ")
            yield items if title == "Parameters" else f"**{title}**\n\n{items}"


def methods(cls: type) -> Iterator[str]:
    """Those of ours that have a docstring; not those that torch's `Module` brings."""
    for name, member in inspect.getmembers(cls):
        function = member.fget if isinstance(member, property) else member
        ours = inspect.isfunction(function) and function.__module__.startswith("phasefast")
        if ours and function.__doc__ and not re.search("^_(?!_call__)|_private$", name):
            summary, *rest = markdown(function)
            yield f"**`.{signature(name, member) if member is function else name}`** {summary}"
            yield from rest


def entries(prefix: str, module: Any) -> Iterator[str]:
    yield from (f"## {prefix}", *markdown(module))
    members = {name: getattr(module, name) for name in module.__all__}
    members = {f"{prefix}.{name}": member for name, member in members.items() if callable(member)}
    yield ",\n".join(f"[`{name}`](#{name.replace('.', '').lower()})" for name in members)
    for name, member in members.items():
        yield from (f"### {name}", f"```text\n{signature(name, member)}\n```", *markdown(member))
        if inspect.isclass(member):
            yield from methods(member)


def page() -> str:
    parts = [HEAD, *entries("pf", pf)]
    for name in MODULES:
        parts += entries(f"pf.{name}", getattr(pf, name))
    names = textwrap.fill(", ".join(f"`{name}`" for name in pf.reference.__all__), 100)
    return "\n\n".join([*parts, "## pf.reference", *markdown(pf.reference), names]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
