"""Which of the suspected places are clicks, and which belong to the sound."""

from typing import NamedTuple

import numpy as np

from phasefast._runtime.arrays import Array


class Suspects(NamedTuple):
    """Spans of one signal whose repair makes it likelier under a linear predictor, in order.

    An offset is a sample less its repair. An error is that of the prediction.
    """

    begin: Array
    end: Array
    #: Where the offsets change most, to a fraction of a sample.
    centre: Array
    #: The samples that the repair changes.
    freed: Array
    #: The norm of the changes from each offset to the next.
    size: Array
    #: The offsets' energy, over `size**2`.
    energy: Array
    #: The square of how far a prediction through the span misses what follows, over `size**2`.
    miss: Array
    #: The `miss` to be expected from errors of unit variance.
    spread: Array
    #: The squared error that the repair removes.
    gain: Array
    #: The squared error within the span. A blow to the sound's source would account for as much.
    innovation: Array
    #: The error's variance after the repair: around the span, in the 4 ms before it and after it,
    #: and in the 12 ms on either side.
    near: Array
    before: Array
    after: Array
    wide: Array


#: The part of `innovation` that is no evidence. A plosive or a drum then needs 6 dB more than a
#: click that leaves no ringing, and a click that fades out smoothly can still be found. No sound
#: is as short as one sample.
_INNOVATION = 0.75
#: A lower bar holds where more suspects clear it: twice as many for each step of 2 dB, within a
#: second on either side. The mouth noises of clean speech stay under these counts.
_STEPS, _STEP, _CRACKLE_SECONDS = 8, 10**-0.2, 1.0
#: That bar is only for suspects within this factor of those others' geometric mean size. Faint
#: crackle is no reason to remove a loud plosive.
_OUTSIZE = 5
#: An edge that was smoothed away leaves this much more error than lies on either side.
_ROUGH = 4
#: An attack or a release has this much more error on one side than on the other.
_LOPSIDED = 30
#: A step misses by about its size, and its offsets are ramps.
_STEP_MISS, _STEP_ENERGY = 0.25, 0.7
#: Its miss is also larger than the errors on either side would cause: by the first factor to count
#: against its neighbours, and by the second, which chance seldom reaches, to count against itself.
_LIKELY_STEP, _SURE_STEP = 2, 20
#: A sound that goes on within 40 dB of its prediction was only interrupted, by whatever shape.
_RESUMED = 1e-4
#: Under a score of 20 dB, a faint click can look like a step or be rough.
_EDGE_SCORE = 100
#: The edges within this many seconds speak for the suspects among them. Where they have the first
#: share of all sizes, a suspect is no evidence of clicks, and at the second it is left alone,
#: unless it is so many times their size.
_EDGE_SECONDS, _DOUBT, _VETO = 0.2, (0.05, 5), (0.35, 3)
#: A period is at most that of a 33 Hz note, and may hold this many suspects of other notes.
_LONGEST_PERIOD, _MOST_BETWEEN = 0.03, 12
#: From one period to the next, an edge keeps its size within this factor, and its time within so
#: many samples and such a share of the period.
_ALIKE, _JITTER, _DRIFT = 1.6, 0.6, 0.004
#: A row of suspects is periodic once random ones would line up less often than this.
_CHANCE, _LONGEST_ROW = 0.02, 10
#: A click's tail sinks under the errors before it ends, so its span grows by this share.
_TAIL = 0.15


def mark_clicks(suspects: Suspects, rate: float, threshold: float, mask: Array) -> None:
    """Sets `mask` over the suspects that are clicks."""
    s = suspects
    # A repair of few samples must gain more for each, as it is one of more that could be tried.
    share = 3 / (s.freed + 2)
    score = share * s.gain / s.near
    loudest = np.max([s.near, s.before, s.after, s.wide], axis=0)
    evidence = share * (s.gain - _INNOVATION * (s.freed > 1) * s.innovation) / loudest
    if not _stand_out(s, score, evidence, rate, threshold).any():
        return

    beside, changed = np.maximum(s.before, s.after), s.miss > _RESUMED
    step = (s.miss > _STEP_MISS) * (s.energy > _STEP_ENERGY) * s.miss / (s.spread * beside)
    rough, periodic = changed & (s.near > _ROUGH * beside), _periodic(s.centre, s.size, rate)
    lopsided = (np.maximum(s.near, s.after) > _LOPSIDED * s.before) | (s.near > _LOPSIDED * s.after)
    at_an_end = np.minimum(s.begin, len(mask) - s.end) < rate / 500
    edge = periodic | ((step > _LIKELY_STEP) | rough) & (score > _EDGE_SCORE)
    doubted, vetoed = _among_edges(s.centre, s.size / s.size.max(), edge, rate)
    evidence[doubted | periodic | (step > _SURE_STEP) | rough | changed & lopsided | at_an_end] = 0
    clicks = _stand_out(s, score, evidence, rate, threshold) & ~vetoed
    clicks &= (s.begin > 0) & (s.end < len(mask))  # a repair needs sound on both sides

    begins = s.begin[clicks].astype(int)
    lengths = ((1 + _TAIL) * (s.end[clicks] - begins)).astype(int)
    positions = np.repeat(begins + lengths - lengths.cumsum(), lengths) + np.arange(lengths.sum())
    mask[positions[positions < len(mask)]] = True


def _stand_out(s: Suspects, score: Array, evidence: Array, rate: float, threshold: float) -> Array:
    """Those with evidence enough alone, and those among more than a clean sound would have."""
    bar, levels = threshold * threshold, np.log(s.size / s.size.max() + np.finfo(float).tiny)
    found: Array = evidence > bar
    for step in range(1, _STEPS + 1):
        bar *= _STEP
        clear = np.flatnonzero(evidence > bar)
        if len(clear) > 2**step:
            reach = _CRACKLE_SECONDS * rate
            open_ = np.flatnonzero(~found & (score > bar * _STEP))
            first, last = s.centre[clear].searchsorted(s.centre[open_] + [[-reach], [reach]])
            sums, count = np.cumulative_sum(levels[clear], include_initial=True), last - first
            usual = count * (levels[open_] - np.log(_OUTSIZE)) < sums[last] - sums[first]
            found[open_] = (count > 2**step) & usual
    return found


def _among_edges(times: Array, sizes: Array, edge: Array, rate: float) -> list[Array]:
    """Those that are doubted and those that are vetoed, for the other edges around them."""
    first, last = (times.searchsorted(times + side * _EDGE_SECONDS * rate) for side in (-1, 1))
    sums = np.cumulative_sum([sizes, edge * sizes, edge * sizes**2, edge], axis=1)
    sums = np.pad(sums, [(0, 0), (1, 0)])
    everything, edges, squares, count = sums[:, last] - sums[:, first]
    return [
        (count > edge) & (edges > share * everything) & (sizes * edges < times_larger * squares)
        for share, times_larger in (_DOUBT, _VETO)
    ]


def _periodic(times: Array, sizes: Array, rate: float) -> Array:
    """Those in a row of like sizes and equal spacings that is too long for chance."""

    def alike(i: Array, j: Array) -> Array:
        similar: Array = (sizes[i] < _ALIKE * sizes[j]) & (sizes[j] < _ALIKE * sizes[i])
        return similar

    count, longest = len(times), _LONGEST_PERIOD * rate
    periodic = np.zeros(count, bool)
    around = (times.searchsorted(times + longest) - times.searchsorted(times - longest)) / 2
    later = np.minimum(np.arange(count)[:, None] + np.arange(1, _MOST_BETWEEN + 1), count)
    i, between = np.nonzero(np.append(times, np.inf)[later] < times[:, None] + longest)
    rows = np.array([i, i + between + 1])
    rows = rows[:, alike(*rows)]
    chance = np.minimum(around[rows[0]], _MOST_BETWEEN)
    while rows.size and len(rows) < _LONGEST_ROW:
        i, j = rows[-2:]
        period = times[j] - times[i]
        due, leeway = times[j] + period, _JITTER + _DRIFT * period
        k = np.minimum(times.searchsorted(due - leeway), count - 1)
        on = np.flatnonzero((abs(times[k] - due) <= leeway) & (k > j) & alike(j, k))
        rows = np.vstack([rows[:, on], k[on]])
        chance = chance[on] * np.minimum(2 * leeway[on] * around[j[on]] / longest, 1)
        periodic[rows[:, chance < _CHANCE]] = True
        rows, chance = rows[:, chance >= _CHANCE], chance[chance >= _CHANCE]
    return periodic
