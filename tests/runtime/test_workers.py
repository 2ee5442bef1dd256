"""A worker takes one thread, however it is started. Each test is a program, as a user's is."""

import multiprocessing
import os
import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing, sys
import phasefast as pf

pf.stft([1.0])  # a call at module level, which a worker that is not forked makes too
at_import = pf.get_num_threads()

def threads(_):
    return [at_import, pf.get_num_threads()]

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    {start}
    print(pf.get_num_threads(), *in_worker)
"""

STARTS = {
    "Pool": "with context.Pool(1) as pool: in_worker = pool.apply(threads, [0])",
    "DataLoader": "import torch; [in_worker] = torch.utils.data.DataLoader("
    "[0], collate_fn=threads, num_workers=1, multiprocessing_context=context)",
}


each_method = pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())


def threads_in(folder, start, method):
    """Those of the parent, of the worker's import, and of the worker's task."""
    (folder / "program.py").write_text(PROGRAM.format(start=start))
    done = subprocess.run(
        [sys.executable, folder / "program.py", method],
        env={**os.environ, "PYTHON_CPU_COUNT": "4", "OMP_NUM_THREADS": "4"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return map(int, done.stdout.split())


@each_method
@pytest.mark.parametrize("start", STARTS)
def test_a_worker_takes_one_thread(tmp_path, start, method):
    if start == "DataLoader":
        pytest.importorskip("torch")
    in_parent, at_import, in_task = threads_in(tmp_path, STARTS[start], method)
    if in_parent == 1:
        pytest.skip("a CPU quota leaves the parent one thread too")
    assert in_task == 1
    assert at_import == (in_parent if method == "fork" else 1)


@each_method
def test_only_a_forked_worker_inherits_a_setting(tmp_path, method):
    start = f"pf.set_num_threads(7)\n    {STARTS['Pool']}"
    in_parent, _, in_task = threads_in(tmp_path, start, method)
    assert (in_parent, in_task) == (7, 7 if method == "fork" else 1)
