"""Every row of docs/migrating.md, against the library that it describes."""

import inspect
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import noise, relative_error

import phasefast as pf

PAGE = (Path(__file__).parent.parent / "docs" / "migrating.md").read_text(encoding="utf-8")
PAGE = PAGE.partition("\n## Patching librosa")[0]  # which test_patch.py covers

pytestmark = pytest.mark.filterwarnings("ignore:A window was not provided", "ignore:.*torch.jit")


def rows(first_heading):
    """The library and the first two cells of each row, in the tables that start with a heading."""
    for section in PAGE.split("\n## ")[1:]:
        for table in re.findall(rf"^\| {first_heading} \|.*\n.*\n((?:\|.*\n)+)", section, re.M):
            for row in table.splitlines():
                yield section.split()[0], *row[2:].split(" | ")[:2]


def names_for(library):
    """The names that the page defines."""
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], names)
    module = {"asteroid": "asteroid_filterbanks"}.get(library, library)
    try:
        peer = names[library] = pytest.importorskip(module)
    except OSError as error:
        pytest.skip(f"{module} does not fit this build of torch: {error}")
    if library == "librosa":
        has_rng = "rng" in inspect.signature(peer.griffinlim).parameters
        names["seed"] = "rng" if has_rng else "random_state"
    elif library != "scipy":
        names["torch"] = pytest.importorskip("torch")
        names["t"] = names["torch"].from_numpy
    if library == "asteroid":
        names["encoder"] = peer.Encoder(peer.STFTFB(512, 512, 128))
    return names


@pytest.mark.parametrize(("library", "theirs", "ours"), list(rows("Theirs")))
def test_the_same_values(library, theirs, ours):
    names = names_for(library)
    expected, result = (eval(cell.strip("`"), names) for cell in (theirs, ours))
    assert relative_error(result, expected) < (1e-3 if "griffinlim" in ours else 1e-6)


#: For each case on the page, a function of the page's names that shows both sides of it.
CASES = {}


def case(name):
    return lambda check: CASES.setdefault(name, check)


@pytest.mark.parametrize(("library", "name"), [row[:2] for row in rows("Case")])
def test_the_difference(library, name):
    CASES[name](SimpleNamespace(**names_for(library)))


def test_no_row_is_missed():
    assert set(CASES) == {name for _, name, _ in rows("Case")}
    headers = len(re.findall(r"^\|---", PAGE, re.M))
    assert len([*rows("Theirs"), *rows("Case")]) == len(re.findall(r"^\| ", PAGE, re.M)) - headers


def refused(function, *args, error=ValueError, **options):
    with pytest.raises(error):
        function(*args, **options)


@case("A modified spectrogram's fading edges")
def _(n):
    masked = n.D * (noise(*n.D.shape) > 0)
    assert abs(n.librosa.istft(masked, center=False)).max() > 1000
    assert abs(pf.istft(masked, center=False)).max() < 10


@case("A window and hop that leave gaps")
def _(n):
    assert not n.librosa.istft(n.D, hop_length=600)[:, 256:344].any()
    refused(pf.istft, n.D, hop_length=600)


@case("An `n_fft` that contradicts the bins")
def _(n):
    assert relative_error(n.librosa.istft(n.D, n_fft=256), pf.istft(n.D[:, :129])) < 1e-6
    refused(pf.istft, n.D, n_fft=256)


@case("`length=0`")
def _(n):
    assert [m.istft(n.D, length=0).shape[-1] for m in (n.librosa, pf)] == [3968, 0]


@case("A `length` beyond the last window")
def _(n):
    assert not n.librosa.istft(n.D, length=8000)[:, 4224:].any()
    refused(pf.istft, n.D, length=8000)


@case("A masked array")
def _(n):
    masked = np.ma.masked_greater(n.y, 2)
    assert relative_error(n.librosa.stft(masked, n_fft=512), n.D) < 1e-6
    refused(pf.stft, masked, error=TypeError)


@case("A shape such as `(44100, 2)`")
def _(n):
    assert len(n.librosa.stft(np.ones((44100, 2)), n_fft=4)) == 44100
    refused(pf.stft, np.ones((44100, 2)), n_fft=4)


@case("Integer samples")
def _(n):
    refused(n.librosa.stft, n.y.astype(int), error=n.librosa.ParameterError)
    refused(pf.stft, n.y.astype(int), error=TypeError)


@case("A list of samples")
def _(n):
    refused(n.librosa.stft, n.y.tolist(), error=n.librosa.ParameterError)
    assert relative_error(pf.stft(n.y.tolist(), n_fft=512), n.D) < 1e-6


@case("NaN in a spectrogram")
def _(n):
    assert np.isnan(n.librosa.istft(n.D * np.nan)).all()
    refused(pf.istft, n.D * np.nan)


@case("A signal shorter than `n_fft`")
def _(n):
    with pytest.warns(UserWarning, match="too large"):
        expected = n.librosa.stft(n.y[:, :100])
    assert relative_error(pf.stft(n.y[:, :100]), expected) < 1e-6


@case("A complex `S` in `griffinlim`")
def _(n):
    options = {"init": None, "n_iter": 1, "length": 4000}
    doubled = pf.istft(n.D * n.D / abs(n.D), length=4000)
    assert relative_error(n.librosa.griffinlim(n.D, **options), doubled) < 1e-4
    assert relative_error(pf.griffinlim(n.D, **options), n.y) < 1e-4


@case("A multichannel STFT in memory")
def _(n):
    assert [np.argmin(m.stft(n.y).strides) for m in (n.librosa, pf)] == [0, 1]


@case("`hilbert` of a shape such as `(44100, 2)`, with no `axis`")
def _(n):
    assert not n.scipy.signal.hilbert(n.y.T).imag.any()
    refused(pf.hilbert, n.y.T)


@case("DC and Nyquist in a rotation")
def _(n):
    turned, kept = pf.hilbert(noise(100)).imag, 1 + (-1.0) ** np.arange(100)
    theirs = (n.scipy.signal.hilbert(turned + kept) * np.exp(1j)).real
    assert relative_error(pf.rotate(turned + kept, 1) - theirs, (1 - np.cos(1)) * kept) < 1e-12


@case("Inverting a Hann window with `center=False`")
def _(n):
    y = noise(1024)
    D = pf.stft(y, n_fft=512, center=False)
    refused(n.torch.istft, n.t(D), 512, window=n.t(n.w).double(), center=False, error=RuntimeError)
    assert relative_error(pf.istft(D, center=False)[1:], y[1:]) < 1e-9


@case("More than one leading axis")
def _(n):
    refused(n.torch.stft, n.t(n.y[None]), 512, return_complex=True, error=RuntimeError)
    np.testing.assert_array_equal(pf.stft(n.y[None], n_fft=512), n.D[None])


def misi_of_both(n):
    """Theirs and ours, `(batch, sources, samples)`, with `y` as the two sources."""
    mixture = n.y.sum(0)[None]
    magnitudes = n.asteroid.transforms.mag(n.encoder(n.t(n.y[:, None])))[None]
    theirs = n.asteroid.misi(n.t(mixture[None]), magnitudes, n.encoder).numpy()
    return theirs, pf.misi(mixture, abs(n.D)[None], n_iter=6, classic=True, source_axis=1)


@case("The start of MISI")
def _(n):
    assert list(map(np.array_equal, misi_of_both(n), misi_of_both(n), strict=True)) == [False, True]


@case("The sum of MISI's sources")
def _(n):
    inside = slice(512, 3000)
    theirs, ours = (sources[0].sum(0)[inside] for sources in misi_of_both(n))
    assert relative_error(ours, n.y.sum(0)[inside]) < 1e-6
    assert relative_error(theirs, n.y.sum(0)[inside]) > 0.01


@case("The length of MISI's sources")
def _(n):
    assert [sources.shape[-1] for sources in misi_of_both(n)] == [512 + 27 * 128, 4000]
