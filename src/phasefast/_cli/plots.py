"""The commands' pictures. matplotlib is slow to import, so import this only to draw one."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import click
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import phasefast as pf
from phasefast._cli.outputs import Outputs
from phasefast._cli.sketch import COLUMNS, Sketch
from phasefast._runtime.arrays import Array
from phasefast._runtime.units import decibels, window_length

BEFORE, AFTER, MARK = "0.62", "#1f6fb2", "#d1495b"


def save(figure: Figure, path: Path, outputs: Outputs) -> None:
    with outputs.file(path) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        figure.savefig(partial, format=path.suffix[1:].lower(), dpi=120)


def panels(rows: int, columns: int = 1, height: float = 2.6) -> tuple[Figure, list[Axes]]:
    figure = Figure((10, 0.4 + height * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def literal(name: str) -> str:
    """A user's text, which matplotlib would otherwise read as a formula between dollar signs."""
    return click.format_filename(name).replace("$", r"\$")


def rotation(sketch: Sketch, degrees: float, rate: int) -> Figure:
    """The waveforms, whole and at the input's peak, and the peak at every angle."""
    figure, (whole, close, circle) = panels(3)
    for row, (colour, label) in enumerate(((BEFORE, "input"), (AFTER, "rotated"))):
        _band(whole, sketch.starts / rate, sketch.low[row], sketch.high[row], colour, label)
        _line(close, sketch.detail[row], sketch.detail_start, rate, colour, label)
    whole.legend(loc="upper right", ncols=2)
    close.set_title("Around the input's peak")

    angles = np.linspace(-np.pi, np.pi, 181)
    peaks = [decibels(sketch.peaks.peak_at(theta)) for theta in angles]
    circle.plot(np.degrees(angles), peaks, color=AFTER)
    circle.axvline((degrees + 180) % 360 - 180, color=MARK, label=f"{degrees:.1f}°")
    circle.set(xlabel="Angle (degrees)", ylabel="Peak (dBFS)", xticks=range(-180, 181, 45))
    circle.legend(loc="upper right")
    return figure


def repairs(before: Array, after: Array, clicks: Array, rate: int) -> Figure:
    """Where the clicks were, and the largest of them."""
    figure, (whole, close) = panels(2)
    channel, worst = divmod(int(np.abs(after - before).argmax()), before.shape[1])
    start, end = clicks[np.searchsorted(clicks[:, 1], worst, "right")] if len(clicks) else (0, 0)
    reach = max(rate // 400, end - start, 8)
    for samples, colour, label in ((before, MARK, "input"), (after, AFTER, "restored")):
        _outline(whole, samples, rate, colour, label)
        _detail(close, samples[channel], start - reach, end + reach, rate, colour, label)
    marks = np.full(len(clicks), 0.03)
    whole.plot(clicks[:, 0] / rate, marks, "^", color=MARK, transform=whole.get_xaxis_transform())
    whole.legend(loc="upper right", ncols=2)
    close.set_title("The largest repair" if len(clicks) else "No click was found")
    return figure


def spectrograms(signals: Mapping[str, Array], rate: int) -> Figure:
    """A panel for each `(channels, samples)`, all on one scale."""
    figure, axes = panels(len(signals), height=1.8)
    n_fft, length = window_length(0.046, rate), next(iter(signals.values())).shape[1]
    hop_length = max(n_fft // 4, length // COLUMNS)
    magnitudes = [
        np.abs(pf.stft(signal, n_fft=n_fft, hop_length=hop_length)).max(0)[1:]
        for signal in signals.values()
    ]
    loudest = max(magnitude.max() for magnitude in magnitudes) or 1
    times = np.linspace(0, length / rate, magnitudes[0].shape[1] + 1)
    hertz = (np.arange(n_fft // 2 + 1) + 0.5) * rate / n_fft
    for panel, name, magnitude in zip(axes, signals, magnitudes, strict=True):
        level = 20 * np.log10(np.maximum(magnitude / loudest, 1e-4))
        mesh = panel.pcolormesh(
            times, hertz, level, vmin=-80, vmax=0, cmap="magma", rasterized=True
        )
        panel.set(yscale="log", ylabel="Hz", ylim=(hertz[1], rate / 2))
        panel.set_title(literal(name), fontsize="medium")
    axes[-1].set_xlabel("Time (s)")
    figure.colorbar(mesh, ax=axes, label="dB", aspect=40)
    return figure


def _outline(axes: Axes, samples: Array, rate: int, colour: str, label: str) -> None:
    starts = np.arange(0, samples.shape[1], max(samples.shape[1] // COLUMNS, 1))
    low = np.minimum.reduceat(samples, starts, axis=1).min(0)
    high = np.maximum.reduceat(samples, starts, axis=1).max(0)
    _band(axes, starts / rate, low, high, colour, label)


def _band(axes: Axes, times: Array, low: Array, high: Array, colour: str, label: str) -> None:
    axes.fill_between(times, low, high, color=colour, alpha=0.75, lw=0.5, label=label)
    axes.set(xlabel="Time (s)", ylabel="Amplitude")


def _detail(
    axes: Axes, signal: Array, start: int, stop: int, rate: int, colour: str, label: str
) -> None:
    _line(axes, signal[max(start, 0) : stop], max(start, 0), rate, colour, label)


def _line(axes: Axes, samples: Array, start: int, rate: int, colour: str, label: str) -> None:
    axes.plot((start + np.arange(len(samples))) / rate, samples, color=colour, label=label)
    axes.set(xlabel="Time (s)", ylabel="Amplitude")
    axes.ticklabel_format(useOffset=False)
