"""Real DataLoaders, in a program of their own, so that spawned workers can import the dataset."""

import json
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("torch")

PROGRAM = """
import json, sys
import torch
import phasefast as pf

class Angles(torch.utils.data.Dataset):
    def __init__(self):
        self.for_arrays = [pf.RandomRotation(), pf.RandomRotation(rng=0)]
        self.for_tensors = [pf.torch.RandomRotation(), pf.torch.RandomRotation(rng=0)]

    def __len__(self):
        return 4

    def __getitem__(self, index):
        for transform in self.for_arrays + self.for_tensors:
            transform(torch.arange(10.0))
        angles = [t.parameters["angle"] for t in self.for_arrays]
        return torch.tensor(angles + [float(t.angle) for t in self.for_tensors])

def run(seed, epochs):
    torch.manual_seed(seed)
    loader = torch.utils.data.DataLoader(
        Angles(), batch_size=None, num_workers=2,
        multiprocessing_context=sys.argv[1], persistent_workers=sys.argv[2] == "True",
    )
    return [angles.tolist() for _ in range(epochs) for angles in loader]

if __name__ == "__main__":
    print(json.dumps([run(*arguments) for arguments in json.loads(sys.argv[3])]))
"""


@pytest.fixture(scope="module")
def draw(tmp_path_factory):
    """For each `(seed, epochs)`, the angles as `(items, transforms)`."""
    program = tmp_path_factory.mktemp("loader") / "program.py"
    program.write_text(PROGRAM)

    def run(start_method, persistent, *runs):
        command = [sys.executable, program, start_method, str(persistent), json.dumps(runs)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return map(np.array, json.loads(done.stdout))

    return run


def all_differ(*runs):
    return all(len(set(angles)) == len(angles) for angles in np.concatenate(runs).T)


@pytest.mark.parametrize("persistent", [False, True])
def test_workers_and_epochs_differ_and_a_seed_repeats_them(draw, persistent):
    first, again, other = draw("fork", persistent, (0, 2), (0, 2), (1, 2))
    assert first.shape == (8, 4)
    assert all_differ(first, other)
    np.testing.assert_array_equal(again, first)


@pytest.mark.parametrize("start_method", ["forkserver", "spawn"])
def test_workers_that_start_afresh_draw_what_forked_ones_do(draw, start_method):
    (fresh,), (forked,) = draw(start_method, False, (0, 2)), draw("fork", False, (0, 2))
    assert all_differ(fresh)
    np.testing.assert_array_equal(fresh, forked)
