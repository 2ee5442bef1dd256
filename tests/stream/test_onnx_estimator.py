import re

import numpy as np
import pytest
from blocks import run
from support import noise, relative_error

import phasefast as pf


def test_the_manuals_onnx_estimator_carries_its_state(pytestconfig):
    pytest.importorskip("onnxruntime")
    parser = pytest.importorskip("onnx.parser")
    model = parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        steady (float[1, 33] magnitude, float[1, 33] state)
            => (float[2, 1, 33] masks, float[1, 33] next) {
            next = Mean(magnitude, state)
            change = Sub(magnitude, next)
            signs = Constant <value = float[2, 1, 1] {1, -1}> ()
            logits = Mul(change, signs)
            masks = Sigmoid(logits)
        }
    """)
    page = (pytestconfig.rootpath / "docs" / "real-time.md").read_text(encoding="utf-8")
    namespace = {"np": np}
    exec(re.search(r"^class OnnxEstimator.*?(?=^```)", page, re.M | re.S)[0], namespace)
    stream = pf.stream.Separator(namespace["OnnxEstimator"](model.SerializeToString()), 2, n_fft=64)

    x = noise(1000, dtype="float32")
    V, state, masks = np.abs(pf.stft(x, n_fft=64)), 0, []
    for magnitude in V.T:
        state = (magnitude + state) / 2
        masks.append(1 / (1 + np.exp(np.outer(np.float32([-1, 1]), magnitude - state))))
    expected = pf.online_misi(x, np.stack(masks, axis=-1) * V)
    for _ in range(2):
        assert relative_error(run(stream, [100], x)[:, stream.latency :], expected) < 1e-3
