"""The statistics, on made-up answers."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from commands import figures, is_picture, refusal, run

#: Names from the manual's example. By `sha256sum`, ORIGINAL is the one that is identical.
REFERENCE, ORIGINAL, ROTATED = "5f82c2d9cfeb0fa3", "b8e8cd4ea93d7d0a", "21d7d982f8bd1045"
CATEGORIES = ("music", "speech", "$other_$ 声")


def document(marks, session="1"):
    trials = []
    for place, right in enumerate(marks):
        a, b = (ORIGINAL, ROTATED) if place % 2 else (ROTATED, ORIGINAL)
        answer = "A" if (a == ORIGINAL) == right else "B"
        category = CATEGORIES[place % 3]
        trials.append(
            {"category": category, "reference": REFERENCE, "a": a, "b": b, "answer": answer}
        )
    header = {"format": "phasefast-listening-results", "version": 1}
    return {**header, "session": session, "trials": trials}


def save(folder, *listeners):
    for number, marks in enumerate(listeners):
        (folder / f"{number:02}.json").write_text(json.dumps(document(marks, str(number))))
    return folder


def test_356_of_720_give_the_papers_interval(tmp_path, rng):
    marks = rng.permutation(np.arange(720) < 356).reshape(24, 30)
    save(tmp_path, *marks)
    text = run("listen-report", tmp_path, "--plot", tmp_path / "plot.png").output
    assert "Beta(357, 365), mean 0.494, 95% interval 0.458 to 0.531" in text
    assert "49.44%" in text
    assert is_picture(tmp_path / "plot.png")

    found = figures("listen-report", tmp_path)
    scores = marks[:, 1::3].mean(1)
    t = (scores.mean() - 0.5) / scores.std(ddof=1) * np.sqrt(24)
    expected = [scores.mean(), np.median(scores), t, 2 * scipy.stats.t.sf(abs(t), 23)]
    speech = found["categories"]["speech"]
    assert [speech[key] for key in ("mean", "median", "t", "p")] == pytest.approx(expected)
    line = np.polyfit(np.arange(1, 31), marks.mean(0), 1)
    assert [found["trend"]["slope"], found["trend"]["intercept"]] == pytest.approx(line)


@pytest.mark.parametrize("listeners", [[[True]], [[True] * 3] * 2, [[True], [True] * 4]])
def test_what_the_data_do_not_define_is_null(tmp_path, listeners):
    found = figures("listen-report", save(tmp_path, *listeners), "--plot", tmp_path / "a.svg")
    assert (found["overall"]["mean"], found["overall"]["t"], found["trend"]["p"]) == (1, None, None)
    assert "n/a" in run("listen-report", tmp_path).output


def test_the_manuals_example_is_read(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "experiments.md").read_text(encoding="utf-8")
    (tmp_path / "a.json").write_text(re.search(r"```json\n(.*?)```", manual, re.S)[1])
    assert figures("listen-report", tmp_path)["overall"]["right"] == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor_with_more_fields(tmp_path, encoding):
    text = json.dumps({**document([True, False, True]), "age": 30}, indent=1, ensure_ascii=False)
    (tmp_path / "a.json").write_text(text, encoding, newline="\r\n")
    found = figures("listen-report", tmp_path / "a.json")
    assert found["categories"][CATEGORIES[2]]["right"] == 1


def test_a_category_is_one_however_its_accents_are_stored(tmp_path):
    text = json.dumps({**document([True, True]), "version": 1.0})
    text = text.replace("music", "caf\u00e9").replace("speech", "cafe\u0301")
    (tmp_path / "a.json").write_text(text, "utf-8")
    assert list(figures("listen-report", tmp_path)["categories"]) == ["caf\u00e9"]


def test_a_session_counts_once(tmp_path):
    first = save(tmp_path, [True, False]) / "00.json"
    assert figures("listen-report", first, first)["overall"]["answers"] == 2
    (tmp_path / "edited.json").write_text(json.dumps(document([True, True], "0")))
    assert "with other answers" in refusal("listen-report", tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "has version 2, and this phasefast reads 1"),
        ('"format"', '"kind"', '"format" is not'),
        ('"answer": "B"', '"answer": "C"', "$.trials[0].answer"),
        (ORIGINAL, ORIGINAL.upper(), "$.trials[0].b"),
        (ORIGINAL, ROTATED, "the same sound"),
        ('"trials": [', '"trials": [], "old": [', "length >= 1"),
        ("}]}", "", "not JSON"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, old, new, message):
    (tmp_path / "a.json").write_text(json.dumps(document([True])).replace(old, new))
    line = refusal("listen-report", tmp_path)
    assert "a.json" in line
    assert message in line


def test_a_folder_of_results_is_read_whole_or_what_is_skipped_is_named(tmp_path):
    (tmp_path / "bob").mkdir()
    for name in ("1.json", "3.JSON", "bob/4.json", "5.txt"):
        (tmp_path / name).write_text(json.dumps(document([True], name)))
    result = run("listen-report", tmp_path)
    assert "3 listener(s)" in result.stdout
    assert "5.txt" in result.stderr


@pytest.mark.parametrize("tests", ["aa", "ab"])
def test_pooling_the_results_of_different_tests_is_said(tmp_path, tests):
    for number, test in enumerate(tests):
        saved = document([True], str(number)) | {"test": test}
        (tmp_path / f"{number}.json").write_text(json.dumps(saved))
    assert ("2 different tests" in run("listen-report", tmp_path).stderr) == (tests == "ab")
