# What each instruction set's module has. Arrays are (rows, samples) or (rows, bins, frames).
# The classes here are only names for type checkers; the real ones are attributes of `Kernels`.

from collections.abc import Sequence
from typing import Any, Protocol

from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback
from phasefast.stream._ports import Ports

#: A NamedTuple, or a tuple of them, whose fields a kernel reads by name.
type _Settings = tuple[Any, ...]

class FramingPlan: ...
class FilterbankPlan: ...
class FeaturesPlan: ...

class HilbertPlan:
    @property
    def nbytes(self) -> int: ...
    def rotate(
        self, x: Array, theta: Array, keep_unturned: bool, out: Array, threads: int, /
    ) -> bool: ...
    def gradient(
        self, x: Array, theta: Array, of_y: Array, of_x: Array, of_theta: Array, threads: int, /
    ) -> None: ...
    def min_peak_angle(self, x: Array, threads: int, /) -> float | None: ...
    def analytic(self, x: Array, out: Array, threads: int, /) -> None: ...

class ProblemPlan:
    def scale_sums(self, count: int, /) -> tuple[float, float, float, float, float]: ...
    def misi(
        self, n_iter: int, classic: bool, callback: Callback | None, threads: int, /
    ) -> None: ...
    def beta_misi(
        self, n_iter: int, descent: _Settings, callback: Callback | None, threads: int, /
    ) -> None: ...
    def wiener(self, threads: int, /) -> None: ...
    def consistent_wiener(
        self, settings: _Settings, onsets: list[Array], callback: Callback | None, threads: int, /
    ) -> None: ...
    def process(
        self,
        method: MethodPlan,
        onsets: Sequence[Array],
        phases: Sequence[Array],
        callback: Callback | None,
        threads: int,
        /,
    ) -> None: ...

class MethodPlan:
    @property
    def nbytes(self) -> float: ...

class Engine:
    def process(self, block: object, given: object, out: object, /) -> Array: ...
    def flush(self, estimator: object, length: int | None, /) -> Array: ...
    def reset(self) -> None: ...
    def taken(self) -> int: ...
    def length_from(self, length: int, /) -> int: ...
    def latency(self) -> int: ...
    def set_control(self, value: float, /) -> None: ...
    def state(self) -> Array: ...
    def restore(self, state: Array, taken: int, /) -> None: ...

class Kernels(Protocol):
    def __hash__(self) -> int: ...
    def Framing(
        self, window: Array, n_fft: int, hop_length: int, padding: str, /, same: bool = False
    ) -> FramingPlan: ...
    def Filterbank(self, weights: Array, /) -> FilterbankPlan: ...
    def Features(
        self, *, power: float, filterbank: FilterbankPlan | None, log_floor: float
    ) -> FeaturesPlan: ...
    def spectrogram_stream(
        self, framing: FramingPlan, features: FeaturesPlan, channels: int, ports: Ports, /
    ) -> Engine: ...
    def spectrogram(
        self, framing: FramingPlan, features: FeaturesPlan, y: Array, out: Array, threads: int, /
    ) -> bool: ...
    def HilbertTransform(self, length: int, threads: int, /) -> HilbertPlan: ...
    def Method(
        self, name: str, framing: FramingPlan, channels: int, settings: _Settings, /
    ) -> MethodPlan: ...
    def Problem(
        self,
        framing: FramingPlan,
        signal: Array | None,
        given: list[Array],
        outputs: list[Array],
        /,
    ) -> ProblemPlan: ...
    def method_stream(
        self, method: MethodPlan, channels: int, schedule: _Settings, ports: Ports, /
    ) -> Engine: ...
    def stft_stream(self, framing: FramingPlan, channels: int, ports: Ports, /) -> Engine: ...
    def rotator_stream(self, band: _Settings, channels: int, ports: Ports, /) -> Engine: ...
    def all_within(self, values: Array, low: float, high: float, threads: int, /) -> bool: ...
    def copy_frames(self, source: Array, out: Array, threads: int, /) -> None: ...
    def stft(self, framing: FramingPlan, y: Array, out: Array, threads: int, /) -> bool: ...
    def istft(self, framing: FramingPlan, stft: Array, out: Array, threads: int, /) -> bool: ...
    def linear_istft(
        self, framing: FramingPlan, stft: Array, out: Array, threads: int, /
    ) -> bool: ...
    def stft_adjoint(
        self, framing: FramingPlan, stft: Array, out: Array, threads: int, /
    ) -> None: ...
    def istft_adjoint(
        self, framing: FramingPlan, y: Array, out: Array, threads: int, /
    ) -> None: ...
    def spectrogram_gradient(
        self,
        framing: FramingPlan,
        features: FeaturesPlan,
        y: Array,
        of_result: Array,
        of_y: Array,
        threads: int,
        /,
    ) -> None: ...
    def project(
        self, framing: FramingPlan, y: Array, magnitudes: Array, out: Array, threads: int, /
    ) -> None: ...
    def project_gradients(
        self,
        framing: FramingPlan,
        y: Array,
        magnitudes: Array,
        of_result: Array,
        of_y: Array,
        of_magnitudes: Array,
        threads: int,
        /,
    ) -> None: ...
    def well_covered(self, framing: FramingPlan, /) -> tuple[int, int]: ...
    def distances(
        self,
        framing: FramingPlan,
        y: Array,
        others: Array,
        floor: float,
        out: Array,
        threads: int,
        /,
    ) -> None: ...
    def distances_gradient(
        self,
        framing: FramingPlan,
        y: Array,
        others: Array,
        floor: float,
        of_sums: Array,
        of_y: Array,
        threads: int,
        /,
    ) -> None: ...
    def sinusoidal_frequencies(
        self, framing: FramingPlan, magnitude: Array, out: Array, threads: int, /
    ) -> None: ...
    def nmf_rescale(
        self, factor: Array, descent: Array, ascent: Array, root: bool, floor: float, /
    ) -> None: ...
    def nmf_fit(
        self,
        target: Array,
        activations: Array,
        templates: Array,
        fixed: int,
        beta: int,
        offset: float,
        floor: float,
        n_iter: int,
        threads: int,
        /,
    ) -> None: ...
    def nmf_links(
        self, framing: FramingPlan, magnitude: Array, weight: Array, out: Array, threads: int, /
    ) -> None: ...
    def nmf_complex_step(
        self,
        mixture: Array,
        phases: Array,
        links: Array,
        parts: Array,
        first: int,
        offset: float,
        measure: bool,
        threads: int,
        /,
    ) -> float: ...
    def nmf_anisotropic_step(
        self,
        prior: _Settings,
        mixture: Array,
        phases: Array,
        links: Array,
        parts: Array,
        first: int,
        offset: float,
        measure: bool,
        threads: int,
        /,
    ) -> float: ...
    def sinusoidal_phase(
        self, framing: FramingPlan, magnitude: Array, out: Array, keep_given: bool, threads: int, /
    ) -> None: ...
    def sinusoidal_agreement(
        self, framing: FramingPlan, stft: Array, out: Array, threads: int, /
    ) -> None: ...
    def detect_onsets(self, magnitude: Array, out: Array, threads: int, /) -> None: ...
    def find_suspects(self, x: Array, sample_rate: float, threads: int, /) -> Array: ...
    def refine_gaps(
        self,
        long_frames: FramingPlan,
        short_frames: FramingPlan,
        x: Array,
        positions: Array,
        out: Array,
        threads: int,
        /,
    ) -> None: ...
    def pghi(
        self, framing: FramingPlan, magnitude: Array, out: Array, sharpness: float, threads: int, /
    ) -> None: ...
    def spread_bands(
        self, filterbank: FilterbankPlan, power: float, bands: Array, out: Array, threads: int, /
    ) -> None: ...
    def fit_bands(
        self,
        framing: FramingPlan,
        magnitude: Array,
        phase: Array,
        out: Array,
        n_iter: int,
        filterbank: FilterbankPlan,
        power: float,
        bands: Array,
        descent: _Settings,
        callback: Callback | None,
        threads: int,
        /,
    ) -> None: ...
    def phase_vocoder(self, stft: Array, times: Array, out: Array, threads: int, /) -> None: ...
    def descend(
        self,
        framing: FramingPlan,
        magnitude: Array,
        phase: Array | None,
        out: Array,
        n_iter: int,
        descent: _Settings,
        callback: Callback | None,
        threads: int,
        /,
    ) -> None: ...
    def admm(
        self,
        framing: FramingPlan,
        magnitude: Array,
        phase: Array | None,
        out: Array,
        n_iter: int,
        settings: _Settings,
        callback: Callback | None,
        threads: int,
        /,
    ) -> None: ...

compiler: str
float32: Kernels
float64: Kernels

def cpu_supports(instruction_set: str, /) -> bool: ...
