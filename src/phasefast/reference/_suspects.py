"""The places where a signal is far likelier, under a linear predictor, without a few samples."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from phasefast._phase.clicks import THRESHOLD, clicks_among
from phasefast._phase.verdicts import Suspects
from phasefast._runtime.arrays import Array

#: What freeing a sample must gain, in variances of the error, when none, one or both of its
#: neighbours are free. Gaussian errors seldom start a span, and a click's tail can extend one.
PRICES = np.array([4.5**2, 2.5**2, 1])
#: An offset is expected to be of the order of its block's peak, which is 1 to 2. The errors alone
#: hardly bound those at the start of a block.
OFFSET_VARIANCE = 4
#: The most fits of the predictor. Another is used only if it leaves under SETTLED of the error.
PASSES, SETTLED = 4, 0.8
#: The white noise that a signal is taken to hold, as a share of its power. Without it the search
#: would chase the rounding errors of a synthetic one.
NOISE_FLOOR = 1e-6
#: The least variance that a suspect is compared with, as such a share.
SILENT_ERROR = 1e-13
#: The variance of Gaussian errors, over their squared mean size when clipped at twice that mean.
CLIPPED_TO_VARIANCE = 1.9
#: A tile starts this many samples before its first outlier, as a click may begin softly.
LEAD = 8
#: Marks with at most this many samples between them are one suspect.
JOIN = 4
#: A step has this share of its run's squared changes, and cancels one within this factor of it.
STEP_SHARE, STEP_RATIO = 0.6, 2


class Sizes:
    """In samples."""

    def __init__(self, rate: float) -> None:
        #: Higher orders found no more.
        self.order = 16 if rate < 30000 else 24
        #: A click of 2 ms.
        self.longest = int(rate / 500)
        #: A click, with the errors that it causes on either side.
        self.tile = 2 * self.order + self.longest + LEAD
        #: Speech is steady for about this long. A block sees a margin on either side.
        self.block = max(16 * self.longest, 256)
        self.margin = self.tile // 2 + self.order + self.longest
        #: The errors' variance follows the pitch pulses of a voice at this resolution.
        self.stretch = max(self.longest, 32)
        #: 1 ms, or enough samples for a variance.
        self.moment = max(self.longest // 2, 16)


def find_clicks(x: ArrayLike, sample_rate: float, *, threshold: float = THRESHOLD) -> Array:
    """`phasefast.find_clicks`."""
    return clicks_among(find_suspects, x, sample_rate, threshold)


def find_suspects(rows: Array, rate: float) -> Array:
    sizes, length, table = Sizes(rate), rows.shape[1], []
    size = min(length + sizes.order, sizes.block + 2 * sizes.margin)
    for row, signal in enumerate(rows if length >= 4 * sizes.order else []):
        for start in range(0, length, sizes.block):
            first = min(max(start - sizes.margin, -sizes.order), length - size)
            samples = signal[max(first, 0) : first + size].astype(np.float64)
            if (peak := np.abs(samples).max()) < np.finfo(rows.dtype).tiny:
                continue
            unit = np.ldexp(1.0, np.frexp(peak)[1] - 1)
            block = Block(samples / unit, max(-first, 0), sizes)
            stop = start + sizes.block if start + sizes.block < length else np.inf
            for span in _spans(block.marks, sizes.order, JOIN):
                suspect = block.measure(*span)
                suspect[:3] += first
                suspect[4] *= unit
                if start <= suspect[2] + 0.25 < stop:  # centres tend to be whole or half numbers
                    table.append([row, *suspect])
    return np.reshape(table, (-1, 1 + len(Suspects._fields)))


class Block:
    """Samples and their repair. Those of the `padding` before a signal start out marked."""

    def __init__(self, samples: Array, padding: int, sizes: Sizes) -> None:
        self.sizes, self.samples = sizes, np.pad(samples, (padding, 0))
        self.marks, self.offsets = np.arange(len(self.samples)) < padding, 0 * self.samples
        self.power = np.mean(self.samples**2)
        last_error, bridged = np.inf, False
        for turn in range(PASSES):
            taps, error = _fit(self.samples - self.offsets, sizes.order, NOISE_FLOOR * self.power)
            if error > SETTLED * last_error and not bridged:
                break
            self.taps, last_error = taps, error
            before, variances = np.sum(self._errors() ** 2), self._variances()
            self._sweep(variances)
            bridged = turn + 1 < PASSES and self._bridge_steps(max(padding, 1))
            little = turn == 0 and np.sum(self._errors() ** 2) > SETTLED * before
            if not self.marks.any() or (little and not bridged):
                break

    def _errors(self) -> Array:
        errors = np.convolve(self.samples - self.offsets, self.taps, "valid")
        return np.pad(errors, (self.sizes.order, 0))

    def _floor(self, share: float) -> float:
        return float(share * self.power * (self.taps @ self.taps))

    def _variances(self) -> Array:
        """Each stretch's, outliers aside, and then the median of each three."""
        order, sizes = self.sizes.order, np.abs(self._errors())
        count = max((len(sizes) - order) // self.sizes.stretch, 1)
        borders = order + np.arange(count + 1) * (len(sizes) - order) // count
        own = []
        for begin, end in sliding_window_view(borders, 2):
            mean = np.inf
            for _ in range(4):
                mean = np.minimum(sizes[begin:end], 2 * mean).mean()
            sound = max(np.sum(~self.marks[begin:end]), (end - begin) // 4)
            own.append(CLIPPED_TO_VARIANCE * mean**2 * (end - begin) / sound)
        medians = np.median(sliding_window_view(np.pad(own, 1, "reflect"), 3), axis=1)
        variances: Array = np.repeat(medians, np.diff(borders[1:], prepend=0))
        return variances + self._floor(NOISE_FLOOR)

    def _sweep(self, variances: Array) -> None:
        """Searches one tile after another, and keeps what lies in the first half of each."""
        order, size, done = self.sizes.order, len(self.samples), 0
        self.offsets[:] = 0
        while done < size:
            errors = self._errors()
            slopes = np.correlate(np.pad(errors, (0, order)), self.taps)
            outliers = self.marks | (slopes**2 > PRICES[0] * (self.taps @ self.taps) * variances)
            if not outliers[done:].any():
                return
            first = done + max(int(outliers[done:].argmax()) - LEAD, 0)
            tile = np.arange(first, min(first + self.sizes.tile, size))
            lags = tile[:, None] - tile
            predicted = (lags >= 0) & (lags <= order) & (tile[:, None] >= order)
            effects = np.where(predicted, self.taps[lags.clip(0, order)], 0)
            free, offsets = self._regress(effects, errors[tile], variances[tile], self.marks[tile])
            kept = len(tile) if tile[-1] == size - 1 else len(tile) // 2
            while free[kept : kept + JOIN].any():
                kept += 1
            done = first + kept
            self.marks[first:done], self.offsets[first:done] = free[:kept], offsets[:kept]

    def _regress(
        self, effects: Array, errors: Array, variances: Array, suspected: Array
    ) -> tuple[Array, Array]:
        """Stepwise regression of the errors on the samples' effects: forwards, then backwards.

        It uses Goodnight's sweep operator, which frees a sample or pins it again. The last column
        holds the offsets of the free samples and the slopes of the others.
        """
        table = effects.T @ np.column_stack([effects, errors])
        free, most = np.zeros(len(errors), bool), self.sizes.tile * 3 // 5
        table[:, :-1] += np.diag(variances / OFFSET_VARIANCE)

        def toggle(i: int | np.integer) -> None:
            pivot, row, column = table[i, i], table[i] / table[i, i], table[:, i].copy()
            table[:] -= np.outer(column, row)
            table[i], table[:, i], table[i, i] = row, -column / pivot, 1 / pivot
            free[i] = not free[i]

        def merits(most_neighbours: int) -> Array:
            neighbours = np.convolve(free, [1, 0, 1])[1:-1].clip(max=most_neighbours)
            gains: Array = table[:, -1] ** 2 / table.diagonal() / (PRICES[neighbours] * variances)
            return gains

        for i in np.flatnonzero(suspected):
            if free.sum() < most:
                toggle(i)
        while free.sum() < most and (merit := np.where(free, 0, merits(1))).max() > 1:
            toggle(merit.argmax())
        while (merit := np.where(free, merits(2), np.inf)).min() < 1:
            toggle(merit.argmin())
        return free, np.where(free, table[:, -1], 0)

    def _bridge_steps(self, first: int) -> bool:
        """Marks whatever lies between two steps that cancel: the top of a flat click."""
        changes = np.diff(self.offsets, prepend=0, append=0)
        bridged, last_step, last_end = False, 0.0, 0
        for begin, end in _spans(self.marks, first, 0):
            own = changes[begin : end + 1]
            step = own[np.abs(own).argmax()] * (np.max(own**2) >= STEP_SHARE * (own @ own))
            cancels = last_step != 0 and 1 / STEP_RATIO < -step / last_step < STEP_RATIO
            if cancels and 2 * (begin - last_end) <= self.sizes.longest:
                self.marks[last_end:begin] = bridged = True
                step = 0
            last_step, last_end = step, end
        return bridged

    def measure(self, begin: int, end: int) -> Array:
        """The values of `Suspects` for one span."""
        from scipy.signal import lfilter

        errors, offsets, moment = self._errors(), self.offsets[begin:end], self.sizes.moment

        def variance(before: int, after: int) -> float:
            span = slice(max(before, self.sizes.order), after)
            sound = max(int(np.sum(~self.marks[span])), 1)
            return float(errors[span] @ errors[span]) / sound + self._floor(SILENT_ERROR)

        changes = np.diff(self.offsets, append=0)[begin - 1 : end] ** 2
        left = errors[begin : end + self.sizes.order]
        unrepaired = left + np.convolve(offsets, self.taps)[: len(left)]
        departure = lfilter([1], self.taps, np.pad(errors, (0, 2))[begin : end + 2])
        response = lfilter([1], self.taps, np.arange(len(departure)) == 0)
        return np.array(
            [
                begin,
                end,
                begin + np.arange(len(changes)) @ changes / changes.sum(),
                self.marks[begin:end].sum(),
                np.sqrt(changes.sum()),
                offsets @ offsets / changes.sum(),
                np.mean(departure[-2:] ** 2) / changes.sum(),
                response @ response / changes.sum(),
                unrepaired @ unrepaired - left @ left,
                np.sum(unrepaired[: end - begin] ** 2),
                variance(begin - moment // 2, end + moment),
                variance(begin - 4 * moment, begin),
                variance(end, end + 4 * moment),
                variance(begin - 12 * moment, end + 12 * moment),
            ]
        )


def _fit(y: Array, order: int, floor: float) -> tuple[Array, float]:
    """The taps with the least squared error, forwards and backwards, and that error."""
    rows = sliding_window_view(y, order + 1)
    gram = rows.T @ rows
    gram = gram + gram[::-1, ::-1] + 2 * floor * len(y) * np.eye(order + 1)
    taps = np.append(1, -np.linalg.solve(gram[1:, 1:], gram[1:, 0]))
    return taps, float(taps @ gram[0])


def _spans(marks: Array, first: int, hole: int) -> list[tuple[int, int]]:
    """The runs of marks from `first` on, which may have holes of up to `hole` samples."""
    at = first + np.flatnonzero(marks[first:])
    runs = np.split(at, np.flatnonzero(np.diff(at) > hole + 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]
