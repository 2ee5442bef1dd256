import copy
import pickle
from functools import partial

import numpy as np
import pytest
import scipy.stats
from support import noise, relative_error
from tensors import torch, torchs_own_warnings
from torch.utils.checkpoint import checkpoint

import phasefast as pf


def full_scale(*shape, dtype="float32", seed=0):
    return torch.from_numpy(noise(*shape, dtype=dtype, seed=seed).clip(-1, 1))


def test_each_example_has_its_own_angle_and_gain(dtype):
    x, layer = full_scale(50, 2, 301, dtype=dtype), pf.torch.RandomRotation(rng=0)
    x[0] /= 10
    y, angle, gain = layer(x), layer.angle.numpy(), layer.gain.numpy()
    expected = gain[:, None, None] * pf.reference.rotate(x, angle[:, None])
    assert y.dtype == x.dtype
    assert relative_error(y, expected) < 1e-6
    assert (len(set(angle)), gain[0]) == (50, 1)
    peaks = y[1:].abs().amax((1, 2))
    assert 0.9999 < peaks.min() <= peaks.max() <= 1


def test_p_and_the_range():
    x, layer = full_scale(1000, 20), pf.torch.RandomRotation(0.3, 1, 2, rng=0)
    changed = (layer(x) != x).any(-1)
    assert changed.equal(layer.angle != 0)
    assert 260 < changed.sum() < 340
    assert scipy.stats.kstest(layer.angle[changed], "uniform", (1, 1)).pvalue > 0.01


@pytest.mark.parametrize(("shape", "batched"), [((99,), True), ((2, 99), False)])
def test_one_example(shape, batched):
    x, layer = full_scale(*shape), pf.torch.RandomRotation(peak=None, batched=batched)
    torch.testing.assert_close(layer(x), pf.torch.rotate(x, layer.angle))
    assert (layer.angle.shape, layer.gain) == ((), 1)


def test_idle_in_eval_mode():
    x, model = full_scale(2, 50), torch.nn.Sequential(pf.torch.RandomRotation())
    assert model.eval()(x) is x
    assert model[0].together(x, x)[1] is x
    assert not model.train()(x).equal(x)
    assert not model.state_dict()


def test_stems_sum_to_the_mixture_and_stay_within_full_scale():
    stems = full_scale(8, 3, 2, 200)
    mixture, rotated = pf.torch.RandomRotation().together(stems.sum(1), stems)
    torch.testing.assert_close(rotated.sum(1), mixture)
    assert rotated.abs().max() <= 1
    with pytest.raises(ValueError, match=r"stems\[0\] has shape \(3, 8, 2, 200\).*batch of 8"):
        pf.torch.RandomRotation().together(stems.sum(1), stems.transpose(0, 1))


def test_gradients_pass_through():
    x, layer = full_scale(3, 40).requires_grad_(), pf.torch.RandomRotation()
    weights = full_scale(3, 40, seed=1)
    layer(x).backward(weights)
    torch.testing.assert_close(x.grad, layer.gain[:, None] * pf.torch.rotate(weights, -layer.angle))


def test_follows_torchs_seed_also_when_copied():
    x, layer = full_scale(4, 50), pf.torch.RandomRotation()

    def after_seed(seed, layer):
        torch.manual_seed(seed)
        return layer(x)

    expected = after_seed(0, layer)
    assert not after_seed(1, layer).equal(expected)
    for other in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert after_seed(0, other).equal(expected)
    assert repr(layer).startswith("RandomRotation(p=1.0, ")


@pytest.mark.parametrize("shape", [(0, 10), (3, 0), (0,)])
def test_nothing_rotates_to_nothing(shape):
    assert pf.torch.RandomRotation()(torch.zeros(shape)).shape == shape


def test_nan_is_refused():
    with pytest.raises(ValueError, match="samples must be finite"):
        pf.torch.RandomRotation()(torch.full((2, 9), np.nan))


def test_a_sample_rate_is_accepted():
    x = full_scale(2, 50)
    assert pf.torch.RandomRotation(rng=0)(x, sample_rate=16000).equal(
        pf.torch.RandomRotation(rng=0)(x)
    )


@pytest.mark.parametrize("use_reentrant", [False, True])
@pytest.mark.parametrize("rng", [0, None])
def test_a_checkpoint_repeats_the_angles(use_reentrant, rng):
    def gradients(wrap):
        torch.manual_seed(0)
        layer, x = pf.torch.RandomRotation(rng=rng), full_scale(3, 40).requires_grad_()
        for _ in range(2):
            first, second = (wrap(lambda x: layer(x).sin(), x) for _ in range(2))
            (first * second).sum().backward()
        return x.grad

    ours = gradients(partial(checkpoint, use_reentrant=use_reentrant))
    torch.testing.assert_close(ours, gradients(lambda function, x: function(x)))


def test_a_checkpoint_that_cannot_repeat_them_is_refused():
    x, layer = full_scale(3, 40).requires_grad_(), pf.torch.RandomRotation(rng=0)
    y = checkpoint(layer, x, use_reentrant=True, preserve_rng_state=False)
    with pytest.raises(ValueError, match="preserve_rng_state=True"):
        y.sum().backward()


def test_its_own_rng_leaves_torchs_generator_alone():
    before = torch.get_rng_state()
    pf.torch.RandomRotation(rng=0)(full_scale(3, 40))
    assert torch.get_rng_state().equal(before)


@torchs_own_warnings
def test_exported_it_draws_new_angles_or_is_refused():
    x = full_scale(3, 40)
    program = torch.export.export(pf.torch.RandomRotation(), (x,)).module()
    assert not program(x).equal(program(x))
    with pytest.raises(ValueError, match="leave rng=None"):
        torch.export.export(pf.torch.RandomRotation(rng=0), (x,))
    compiled = torch.compile(pf.torch.RandomRotation(rng=0), backend="eager")
    assert not compiled(x).equal(compiled(x))
