"""Calls and transforms cross to other processes, and the example runs on a local cluster."""

import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from calls import CALLS
from support import noise, relative_error

import phasefast as pf

EXAMPLE = Path(__file__).parent.parent / "examples" / "augment_folder.py"


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.Client(host="127.0.0.1", **options) as client:
        yield client


def callables(module):
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from callables(member)
        elif callable(member):
            yield member


@pytest.mark.parametrize("module", ["phasefast", "phasefast.torch"])
def test_every_function_and_class_pickles(module):
    members = list(callables(pytest.importorskip(module, exc_type=ModuleNotFoundError)))
    assert members
    assert pickle.loads(pickle.dumps(members)) == members


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_worker_gives_the_same_result(client, call):
    array = call.prepare(noise(2, 2, 700, dtype="float32"))
    result = client.submit(call.run, client.scatter(array, hash=False), pure=False).result()
    np.testing.assert_array_equal(result, call.run(array))


def test_each_task_draws_its_own_angle(client):
    results = client.gather(client.map(pf.RandomRotation(), [noise(50)] * 8, pure=False))
    assert len({result.tobytes() for result in results}) == 8


def test_a_dask_array_of_clips(client):
    clips = noise(6, 500)
    lazy = pytest.importorskip("dask.array").from_array(clips, chunks=(2, -1))
    np.testing.assert_array_equal(lazy.map_blocks(pf.rotate, 1.0).compute(), pf.rotate(clips, 1.0))


def test_librosa_can_be_patched_on_the_workers(client):
    def module_of_stft():
        import librosa

        return librosa.stft.__globals__["__name__"]

    worker = list(client.nthreads())[:1]
    client.run(pf.patch_librosa, workers=worker)
    assert client.run(module_of_stft, workers=worker) == {worker[0]: "phasefast._patch"}


def run_example(*arguments):
    command = [sys.executable, EXAMPLE, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_the_example(client, tmp_path):
    source, names = tmp_path / "in", ["a.flac", "a.wav", "deep/b.WAV"]
    (source / "deep").mkdir(parents=True)
    for channels, name in enumerate(names, 1):
        soundfile.write(source / name, noise(3001, channels).clip(-1, 1), 8000)
    (source / "notes.txt").write_text("not audio")

    done = run_example(source, tmp_path / "local", "--copies=2")
    assert (done.returncode, done.stdout) == (0, "augmented 3 of 3 files\n"), done.stderr

    (source / "broken.wav").write_text("not audio")
    done = run_example(
        source, tmp_path / "given", "--copies=2", "--scheduler", client.scheduler.address
    )
    assert (done.returncode, done.stdout) == (1, "augmented 3 of 4 files\n")
    assert "skipped broken.wav" in done.stderr
    assert "is not empty" in run_example(source, source).stderr

    for name in names:
        original = soundfile.read(source / name)[0].T
        first, second, repeated = (
            soundfile.read(tmp_path / folder / f"{name}.{copy}.wav")[0].T
            for folder, copy in [("local", 0), ("local", 1), ("given", 0)]
        )
        np.testing.assert_array_equal(repeated, first)
        assert relative_error(second, first) > 0.01
        assert np.abs(first).max() <= 1
        assert pf.metrics.rotation_invariant_sdr(original, first).min() > 100
