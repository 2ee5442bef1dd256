"""The test's sounds, and its page in a real browser."""

import json
import re
import shutil

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from commands import contents, figures, read, refusal, run, write
from support import noise, relative_error, voices

AWKWARD = "<!--<script>声 &amp; \"$x_$' <img src=x onerror=document.title=1>"


def trials_of(folder):
    page = (folder / "index.html").read_text(encoding="utf-8")
    return json.loads(re.search(r'application/json">(.*?)</script>', page)[1])["trials"]


def sound(folder, name):
    return read(folder / "audio" / f"{name}.wav")


def is_original(folder, trial, name):
    return np.array_equal(sound(folder, name), sound(folder, trial["reference"]))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Twelve short trials in two categories."""
    root = tmp_path_factory.mktemp("listen")
    for i in range(12):
        name = f"{AWKWARD}/{AWKWARD}{i}.wav" if i % 2 else f"speech/{i}.wav"
        write(root / "in" / name, noise(12000, seed=i))
    run("listen", root / "in", "-o", root / "a test #1", "--seconds", 0.5, "--seed", 0)
    return root / "a test #1"


def test_a_pair_is_a_tapered_excerpt_and_its_rotation_at_one_gain(tmp_path):
    recording = voices(2, 4.0)
    run("listen", write(tmp_path / "song" / "a.wav", recording), "-o", tmp_path, "--seed", 1)
    (trial,) = trials_of(tmp_path)
    assert (trial["file"], trial["category"]) == ("a.wav", "song")
    excerpt = recording[:, round(trial["start_seconds"] * 16000) :][:, :48000]
    turned = (scipy.signal.hilbert(excerpt) * np.exp(1j * np.radians(trial["degrees"]))).real
    taper = np.interp(np.arange(48000), [0, 1600, 46399, 47999], [0, 1, 1, 0])
    expected = np.array([turned, excerpt]) * taper
    names = sorted(trial["candidates"], key=lambda name: is_original(tmp_path, trial, name))
    pair = [sound(tmp_path, name) for name in names]
    assert relative_error(pair, expected / abs(expected).max() * 10 ** (-3 / 20)) < 1e-3


@pytest.mark.parametrize("level", [1e-9, 1])
def test_excerpts_avoid_silence_and_angles_are_uniform(tmp_path, level):
    recording = np.r_[np.zeros(40000), noise(8000), np.zeros(40000)] + 0.5
    path = write(tmp_path / "a.wav", level * recording, 8000)
    run("listen", *[path] * 60, "-o", tmp_path / "out", "--seconds", 0.5, "--seed", 0)
    trials = trials_of(tmp_path / "out")
    starts = [trial["start_seconds"] for trial in trials]
    assert 4.6 < min(starts) < 4.8 < 5.7 < max(starts) < 5.9
    angles = [trial["degrees"] for trial in trials]
    assert scipy.stats.kstest(angles, "uniform", (-180, 360)).pvalue > 0.05


def test_neither_order_nor_size_nor_name_tells_the_answer(built):
    trials = trials_of(built)
    marks = [[is_original(built, t, name) for name in t["candidates"]] for t in trials]
    assert all(sum(pair) == 1 for pair in marks)
    assert 2 < sum(first for first, _ in marks) < 10
    wavs = list((built / "audio").iterdir())
    assert len(wavs) == 36
    assert len({wav.stat().st_size for wav in wavs}) == 1
    assert all(re.fullmatch(r"[0-9a-f]{16}\.wav", wav.name) for wav in wavs)


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        (noise(16000), 16000, "b.wav lasts 1 s"),
        (np.full(64000, 0.25), 16000, "b.wav is silent"),
        (noise(9000), 2000, "b.wav is at 2000 Hz"),
    ],
)
def test_an_unfit_recording_is_named_and_nothing_is_left(tmp_path, samples, rate, message):
    paths = write(tmp_path / "a.wav", noise(64000)), write(tmp_path / "b.wav", samples, rate)
    assert message in refusal("listen", *paths, "-o", tmp_path / "out")
    assert contents(tmp_path) == ["a.wav", "b.wav"]


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    # Chromium's sandbox does not start as root, as in a container. The page needs no network.
    for flag in ("headless", "no-sandbox", "mute-audio", "disable-dev-shm-usage"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def wait(browser, condition):
    from selenium.webdriver.support.wait import WebDriverWait

    return WebDriverWait(browser, 30, 0.01).until(lambda _: condition())


def press(browser, keys):
    browser.switch_to.active_element.send_keys(keys)


def hear(browser, key, role):
    """The name of the sound that a key plays."""
    press(browser, key)
    wait(browser, lambda: browser.find_elements("css selector", f"#play-{role}.heard"))
    return browser.execute_script("return player.currentSrc")[-20:-4]


def test_a_listener_takes_the_test_by_keyboard_and_is_scored(browser, built, tmp_path):
    saving = {"behavior": "allow", "downloadPath": str(tmp_path)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", saving)
    browser.get((built / "index.html").as_uri())
    browser.find_element("id", "listener").send_keys(f"=1+1 {AWKWARD}\n")
    for place in range(12):
        reference, a = hear(browser, "r", "reference"), hear(browser, "A", "a")
        press(browser, "1")  # too early: B has not been heard
        assert browser.find_element("id", "count").text == f"Trial {place + 1} of 12"
        hear(browser, "b", "b")
        a_is_right = is_original(built, {"reference": reference}, a)
        press(browser, "1" if a_is_right == (place < 9) else "2")
    press(browser, "\n")
    (saved,) = wait(browser, lambda: list(tmp_path.glob("results-*.json")))

    found = figures("listen-report", saved)
    assert found["trend"]["scores"] == [1] * 9 + [0] * 3
    assert found["listeners"] == [f"=1+1 {AWKWARD}"]
    assert list(found["categories"]) == [AWKWARD, "speech"]
    assert browser.title == "Listening test"
    assert browser.get_log("browser") == []


def test_order_and_sides_are_shuffled_for_each_listener(browser, built):
    visits = []
    for _ in range(4):
        browser.get((built / "index.html").as_uri())
        visits.append(browser.execute_script("return trials.map(t => [t.reference, t.a])"))
    assert len({tuple(reference for reference, _ in visit) for visit in visits}) > 2
    assert len({frozenset(a for _, a in visit) for visit in visits}) > 2


def test_the_page_says_when_its_sounds_are_missing(browser, built, tmp_path):
    shutil.copy(built / "index.html", tmp_path)
    browser.get((tmp_path / "index.html").as_uri())
    for button in ("form button", "#play-a"):
        browser.find_element("css selector", button).click()
    assert wait(browser, browser.find_element("id", "problem").is_displayed)
    assert "NOT_FOUND" in str(browser.get_log("browser"))
