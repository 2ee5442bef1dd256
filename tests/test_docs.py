"""Runs the examples in the README, the manual and the docstrings."""

import doctest
import inspect
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import phasefast as pf

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def public(module):
    for name in [*module.__all__, "torch"] if module is pf else module.__all__:
        try:
            member = getattr(module, name)
        except ModuleNotFoundError as error:
            if error.name != "torch":  # the one optional dependency
                raise
            continue
        if inspect.ismodule(member):
            if member is not pf.reference:  # its namesakes have the docstrings
                yield from public(member)
        elif callable(member):
            yield member


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    """A page's examples run in order, as one program. Their own asserts check the results."""
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for example in examples(page):
        try:
            exec(compile(example, page.name, "exec"), namespace)
        except ModuleNotFoundError as error:
            if error.name.partition(".")[0] == "phasefast":
                raise
            pytest.skip(f"the rest of the page needs {error.name}")


@pytest.mark.parametrize(
    "member", [*public(pf), pf.nmf.Model.estimator], ids=lambda member: member.__name__
)
def test_docstring(member, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if member is pf.patch_librosa:
        pytest.importorskip("librosa")
    test = doctest.DocTestParser().get_doctest(
        inspect.getdoc(member), {"np": np, "pf": pf}, member.__name__, None, None
    )
    assert test.examples
    assert doctest.DocTestRunner().run(test).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def test_the_api_reference_is_up_to_date():
    pytest.importorskip("torch")
    script = runpy.run_path(str(ROOT / "docs" / "api.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run python docs/api.py"
