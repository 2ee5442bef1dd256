"""Estimators for `pf.stream.Separator` that run a streaming ONNX network, frame by frame."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray


class Recurrent:
    """A model whose first input and output are a frame, and whose others carry its state."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(path, options)
        self._frame, *self._states = self._session.get_inputs()
        self.reset()

    def reset(self) -> None:
        self._state = {state.name: np.zeros(state.shape, "float32") for state in self._states}

    def __call__(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        inputs = {self._frame.name: values.reshape(self._frame.shape), **self._state}
        result, *state = self._session.run(None, inputs)
        self._state = dict(zip(self._state, state, strict=True))
        return result.ravel()


class Gtcrn:
    """GTCRN (Rong and others, 2024), or a network that is exported like it: from a frame's real
    and imaginary parts to those of the speech. Each channel has a state of its own."""

    RATE, N_FFT, HOP = 16000, 512, 256

    def __init__(self, path: Path, channels: int = 1) -> None:
        self._models = [Recurrent(path) for _ in range(channels)]

    def reset(self) -> None:
        for model in self._models:
            model.reset()

    def __call__(self, frames: NDArray[np.complex64]) -> NDArray[np.complex64]:
        """From `(channels, bins, frames)` or `(bins, frames)`, to the same with one source."""
        by_channel = frames.reshape(-1, *frames.shape[-2:]).mT.astype("complex64", order="C")
        speech = [
            [model(frame.view("float32")).view("complex64") for frame in channel]
            for model, channel in zip(self._models, by_channel, strict=True)
        ]
        return np.array(speech).mT.reshape(1, *frames.shape)
