import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TRANSFORM, noise, relative_error

import phasefast as pf

torch = pytest.importorskip("torch")

# torch's forward-mode differentiation warns of torch's own use of torch.jit.
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")


def variable(*shape, seed=0):
    return torch.tensor(noise(*shape, seed=seed) + 0.5, requires_grad=True)


@pytest.fixture(params=["kernel", "torch.fft"])
def backend(request, monkeypatch):
    """Runs a test on our kernel, and on the code that other devices use."""
    if request.param == "torch.fft":
        monkeypatch.setattr(pf.torch._rotation, "is_readable", lambda tensor: False)


@given(st.integers(1, 700), st.sampled_from([(), (3, 1), (1, 2), (3, 2)]), st.integers(-1, 1))
def test_agrees_with_the_reference(backend, dtype, length, shape, axis):
    x, theta = np.moveaxis(noise(3, 2, length, dtype=dtype) + 1, -1, axis), noise(*shape)
    rotated = pf.torch.rotate(torch.from_numpy(x), torch.from_numpy(theta), axis=axis).numpy()
    assert rotated.dtype == dtype
    assert relative_error(rotated, pf.reference.rotate(x, theta, axis=axis)) < TRANSFORM[dtype]


@pytest.mark.parametrize("length", [1, 2, 7, 10])
@pytest.mark.parametrize(
    ("leading", "angles"), [((), ()), ((2, 2), ()), ((2, 2), (2, 1)), ((1, 2), (3, 1))]
)
def test_gradcheck(backend, length, leading, angles):
    inputs = variable(*leading, length), variable(*angles, seed=1)
    assert torch.autograd.gradcheck(pf.torch.rotate, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(pf.torch.rotate, inputs)


def test_gradcheck_in_one_argument(isa):
    x, theta = variable(2, 12), variable(2)
    for function, argument in [
        (lambda x: pf.torch.rotate(x, 0.7), x),
        (lambda x: pf.torch.rotate(x, [1, 2]), x),
        (lambda theta: pf.torch.rotate(x.detach(), theta), theta),
    ]:
        assert torch.autograd.gradcheck(function, argument, check_forward_ad=True)


@pytest.mark.parametrize("shape", [(3, 37), (2, 8192), (1, 600_001)])
def test_the_gradient_kernel_agrees_with_torch_on_any_threads(isa, dtype, shape):
    x, weights = (torch.tensor(noise(*shape, dtype=dtype, seed=s) + 0.1) for s in (0, 1))
    inputs = x.requires_grad_(), variable(shape[0])

    def gradients(rotate, threads):
        pf.set_num_threads(threads)
        return torch.autograd.grad(rotate(*inputs), inputs, weights)

    ours = gradients(pf.torch.rotate, 1)
    assert all(map(torch.equal, gradients(pf.torch.rotate, 3), ours, strict=True))
    exact = gradients(lambda x, theta: pf.torch._rotation.turn_by_fft(x.double(), theta), 1)
    assert relative_error(ours[0], exact[0]) < TRANSFORM[dtype]
    # The angle's is a sum of terms of either sign, each of about 1 and rounded.
    assert (ours[1] - exact[1]).abs().max() < 4 * TRANSFORM[dtype] * shape[-1] ** 0.5


def test_batched_gradients():
    inputs = variable(2, 10), variable(2)
    assert torch.autograd.gradcheck(pf.torch.rotate, inputs, check_batched_grad=True)


def test_gradients_keep_their_types():
    x, theta = torch.randn(2, 50, dtype=torch.bfloat16, requires_grad=True), variable(2)
    rotated = pf.torch.rotate(x, theta)
    rotated[:, 0].sum().backward()
    assert (rotated.dtype, x.grad.dtype, theta.grad.dtype) == (torch.float32, x.dtype, theta.dtype)


def test_the_result_may_be_changed_in_place():
    x, theta = variable(20), variable()
    assert torch.autograd.gradcheck(lambda *a: pf.torch.rotate(*a).mul_(2), (x, theta))


@pytest.mark.parametrize("theta", [1.0, variable(2)])
def test_an_infinite_gradient_passes_as_loss_scaling_expects(theta):
    x = variable(2, 50)
    pf.torch.rotate(x, theta).backward(torch.tensor([[np.inf], [1]]).expand(2, 50).double())
    assert x.grad.isfinite().any(-1).tolist() == [False, True]


def test_another_device():
    x = torch.empty(3, 2, 50, device="meta", requires_grad=True)
    theta = torch.ones(3, 1, device="meta", requires_grad=True)
    rotated = pf.torch.RandomRotation()(pf.torch.rotate(x, theta))
    pf.torch.rotation_invariant_sdr(x, rotated).sum().backward()
    assert (x.grad.device.type, theta.grad.shape) == ("meta", (3, 1))


def test_vmap_and_compile():
    x, theta = variable(3, 20), variable(3)
    expected = pf.torch.rotate(x, theta)
    torch.testing.assert_close(torch.vmap(pf.torch.rotate)(x, theta), expected)
    compiled = torch.compile(pf.torch.rotate, backend="eager", fullgraph=True)
    torch.testing.assert_close(compiled(x, theta), expected)


@pytest.mark.parametrize("shape", [(0,), (0, 10), (3, 0)])
def test_nothing_rotates_to_nothing(backend, shape):
    assert pf.torch.rotate(torch.zeros(shape), 1).shape == shape


@pytest.mark.parametrize(
    ("x", "theta", "error", "message"),
    [
        (np.ones(5), 1, TypeError, "x must be a torch.Tensor"),
        (torch.ones(5, dtype=torch.int16), 1, TypeError, "int16.*32768"),
        (torch.ones(5) * 1j, 1, TypeError, "x must hold real floats"),
        (torch.ones(44100, 2), 1, ValueError, "transpose"),
        (torch.tensor([1, np.nan, 3]), 1, ValueError, r"x\[1\] is nan"),
        (torch.ones(2, 2, 9), torch.ones(2), ValueError, r"theta has shape \(2,\).*2 axes"),
        (torch.ones(5), torch.tensor(np.inf), ValueError, "theta must be finite"),
        (torch.ones(5), np.nan, ValueError, "theta must be finite"),
        (torch.ones(5), torch.tensor(1j), TypeError, "theta must be real"),
        (torch.ones(5), "1", TypeError, "theta must be real"),
    ],
)
def test_errors(x, theta, error, message):
    with pytest.raises(error, match=message):
        pf.torch.rotate(x, theta)


@given(st.integers(4, 300), st.sampled_from([1, -1e-30, 1e30]), st.floats(-4, 4))
def test_the_sdr_agrees_with_the_metric(backend, dtype, length, scale, theta):
    reference = noise(2, length, dtype=dtype) + 0.3
    estimate = scale * (pf.rotate(reference, theta) + noise(3, 2, length, dtype=dtype, seed=1) / 4)
    score = pf.torch.rotation_invariant_sdr(torch.from_numpy(reference), torch.from_numpy(estimate))
    expected = pf.metrics.rotation_invariant_sdr(reference, estimate)
    np.testing.assert_allclose(score, expected, atol=1e-3 if dtype == "float32" else 1e-9)


@pytest.mark.parametrize("length", [9, 10])
def test_gradcheck_of_the_sdr(backend, length):
    inputs = variable(length), variable(2, length, seed=1)
    assert torch.autograd.gradcheck(pf.torch.rotation_invariant_sdr, inputs)
    assert torch.autograd.gradgradcheck(pf.torch.rotation_invariant_sdr, inputs)


def test_silent_exact_and_orthogonal_examples_do_not_spoil_a_batch():
    x, silence, constant = torch.tensor([1.0, 0, -1, 0] * 4), torch.zeros(16), torch.ones(16)
    reference = torch.stack([silence, x, silence, x, x, constant]).requires_grad_()
    estimate = torch.stack([x, silence, silence, constant, x, constant]).requires_grad_()
    scores = pf.torch.rotation_invariant_sdr(reference, estimate)
    scores.sum().backward()
    assert scores.round().tolist() == [-138] * 4 + [138] * 2
    for gradient in (reference.grad, estimate.grad):
        assert gradient.isfinite().all()
        assert not gradient[:3].any()


def test_training_on_the_sdr_finds_a_rotation_of_the_reference():
    reference, estimate = variable(64).detach(), variable(64, seed=1)
    optimizer = torch.optim.Adam([estimate], lr=0.05)  # the gradient of decibels has no bound
    for _ in range(300):
        optimizer.zero_grad()
        (-pf.torch.rotation_invariant_sdr(reference, estimate)).backward()
        optimizer.step()
    assert pf.metrics.rotation_invariant_sdr(reference, estimate.detach()) > 25


@pytest.mark.parametrize(
    ("estimate", "message"),
    [(torch.ones(6), "same length"), (torch.full((5,), np.nan), "estimate must be finite")],
)
def test_sdr_errors(estimate, message):
    with pytest.raises(ValueError, match=message):
        pf.torch.rotation_invariant_sdr(torch.ones(5), estimate)


def test_a_traced_rotation_is_the_function_and_not_its_first_result():
    from torch.fx.experimental.proxy_tensor import make_fx

    for pre_dispatch in (False, True):
        traced = make_fx(lambda x: pf.torch.rotate(x, 0.7), pre_dispatch=pre_dispatch)(variable(20))
        other = variable(20, seed=1)
        torch.testing.assert_close(traced(other), pf.torch.rotate(other, 0.7))


def test_one_compiled_graph_takes_any_number_as_the_angle():
    x = variable(2, 20)
    compiled = torch.compile(lambda x, a: pf.torch.rotate(x, a), backend="eager", fullgraph=True)
    for theta in (*np.linspace(0.1, 3, 12).tolist(), 1, 2, [1.0, 2.0]):
        torch.testing.assert_close(compiled(x, theta), pf.torch.rotate(x, theta))
