# What each instruction set's module has. Arrays are (rows, samples) or (rows, bins, frames).
# The classes here are only names for type checkers; the real ones are attributes of `Kernels`.

from collections.abc import Callable
from typing import Protocol

from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback

type _Conform = Callable[[object, bool | None], Array]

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

class SeparationPlan:
    def scale_sums(self, count: int, /) -> tuple[float, float, float, float, float]: ...
    def misi(
        self, n_iter: int, classic: bool, callback: Callback | None, threads: int, /
    ) -> None: ...
    def beta_misi(
        self,
        n_iter: int,
        beta: float,
        power: float,
        left: bool,
        step: float,
        momentum: float,
        callback: Callback | None,
        threads: int,
        /,
    ) -> None: ...
    def online_misi(
        self,
        lookahead: int,
        n_iter: int,
        sinusoidal: bool,
        classic: bool,
        callback: Callback | None,
        threads: int,
        /,
    ) -> None: ...
    def wiener(self, threads: int, /) -> None: ...
    def anisotropic_wiener(
        self, mean: float, relation: float, onsets: list[Array], threads: int, /
    ) -> None: ...
    def consistent_wiener(
        self,
        mean: float,
        relation: float,
        delta: float,
        n_iter: int,
        onsets: list[Array],
        callback: Callback | None,
        threads: int,
        /,
    ) -> None: ...
    def pu_iter(
        self,
        n_iter: int,
        start: int,
        seed: int,
        onsets: list[Array],
        phases: list[Array],
        callback: Callback | None,
        threads: int,
        /,
    ) -> None: ...

class Method: ...

class StreamEngine:
    def taken(self) -> int: ...
    def reset(self) -> None: ...

class StftEngine(StreamEngine):
    def process(self, block: object, /) -> Array | None: ...
    def flush(self) -> Array: ...

class SynthesisEngine(StreamEngine):
    def process(self, frames: object, sources: object, /) -> Array | None: ...
    def flush(self, length: int | None, /) -> Array: ...

class SeparatorEngine(StreamEngine):
    def latency(self) -> int: ...
    def process(
        self, block: object, out: object, estimator: Callable[[Array], object], conform: _Conform, /
    ) -> Array | None: ...
    def flush(self, estimator: Callable[[Array], object], conform: _Conform, /) -> Array: ...

class FilterEngine(StreamEngine):
    def latency(self) -> int: ...
    def process(self, block: object, out: object, /) -> Array | None: ...
    def flush(self) -> Array: ...

class RotatorEngine(FilterEngine):
    def set_angle(self, radians: float, /) -> None: ...

class NoiseTrackerEngine(StreamEngine):
    def process(self, frames: object, /) -> Array | None: ...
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
    def spectrogram(
        self, framing: FramingPlan, features: FeaturesPlan, y: Array, out: Array, threads: int, /
    ) -> bool: ...
    def HilbertTransform(self, length: int, threads: int, /) -> HilbertPlan: ...
    def Separation(
        self,
        framing: FramingPlan,
        mixture: Array,
        given: list[Array],
        residual: bool,
        outputs: list[Array],
        /,
    ) -> SeparationPlan: ...
    def StftStream(self, framing: FramingPlan, channels: int, limit: float, /) -> StftEngine: ...
    def SynthesisStream(
        self,
        framing: FramingPlan,
        channels: int,
        limit: float,
        sources: int,
        residual: bool,
        method: Method | None,
        /,
    ) -> SynthesisEngine: ...
    def SeparatorStream(
        self,
        framing: FramingPlan,
        channels: int,
        limit: float,
        sources: int,
        residual: bool,
        method: Method,
        frames_per_call: int,
        estimator_delay: int,
        /,
    ) -> SeparatorEngine: ...
    def RotatorStream(
        self, taps: Array, channels: int, limit: float, glide: int, /
    ) -> RotatorEngine: ...
    def DenoiserStream(
        self,
        framing: FramingPlan,
        channels: int,
        limit: float,
        sample_rate: float,
        least_gain: float,
        look_ahead: bool,
        floor: Array | None,
        /,
    ) -> FilterEngine: ...
    def NoiseTracker(
        self, channels: int, bins: int, limit: float, sample_rate: float, hop_length: int, /
    ) -> NoiseTrackerEngine: ...
    def own_output_method(self) -> Method: ...
    def wiener_method(self) -> Method: ...
    def anisotropic_wiener_method(self, mean: float, relation: float, /) -> Method: ...
    def pu_iter_method(self, n_iter: int, start: int, seed: int, /) -> Method: ...
    def online_misi_method(
        self, lookahead: int, n_iter: int, sinusoidal: bool, classic: bool, /
    ) -> Method: ...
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
        mean: float,
        relation: float,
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
    def pghi(self, framing: FramingPlan, magnitude: Array, out: Array, threads: int, /) -> None: ...
    def descend(
        self,
        framing: FramingPlan,
        magnitude: Array,
        phase: Array | None,
        out: Array,
        n_iter: int,
        beta: float,
        power: float,
        left: bool,
        step: float,
        momentum: float,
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
        beta: int,
        rho: float,
        callback: Callback | None,
        threads: int,
        /,
    ) -> None: ...

compiler: str
float32: Kernels
float64: Kernels

def cpu_supports(instruction_set: str, /) -> bool: ...
