"""Every call under each of torch's ways to differentiate, batch, trace and export a program."""

import numpy as np
import pytest
from support import relative_error
from tensors import CALLS, assert_agree, tensor, torch, torchs_own_warnings, with_gradients
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint

import phasefast as pf

pytestmark = torchs_own_warnings
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
X = tensor(2, 30)


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def everything(x):
    """The calls that have operators, as one function, since each tracing has a cost of its own."""
    names = "istft", "melspectrogram", "misi", "loss"
    return torch.cat([CALLS[name](x).flatten() for name in names])


def operator_arguments():
    frames = torch.hann_window(8, dtype=torch.float64), 8, 3, 4, 4
    zeros, reflect = (*frames, "constant"), (*frames, "reflect")
    x, y, V, S = (
        tensor(2, 10),
        tensor(2, 10, seed=1),
        tensor(2, 5, 4).abs(),
        tensor(2, 5, 4) * (1 + 2j),
    )
    bank = tensor(3, 5)
    return {
        "stft": (x, 4, *reflect),
        "stft_adjoint": (S, 10, *reflect),
        "istft": (S, 10, *zeros),
        "istft_adjoint": (x, 4, *zeros),
        "spectrogram": (x, bank, 1.0, *reflect),
        "spectrogram_backward": (tensor(2, 3, 4), x, bank, 1.0, *reflect, [True]),
        "project": (x, V, *zeros),
        "project_backward": (y, x, V, *zeros, [True, True]),
        "distances": (x, y, 1e-8, *reflect),
        "distances_backward": (tensor(2, 4), x, y, 1e-8, *reflect, [False, True]),
    }


@pytest.mark.parametrize("name", operator_arguments())
def test_opcheck_and_gradcheck(name):
    operator, arguments = getattr(torch.ops.phasefast, name).default, operator_arguments()[name]
    count = sum(isinstance(a, torch.Tensor) and a.shape[0] == 2 for a in arguments)
    operands = [operand.requires_grad_() for operand in arguments[:count]]
    # A compiler is not asked for second derivatives, which take it seconds to trace.
    plain = [operand.detach() for operand in operands] if name.endswith("backward") else operands
    torch.library.opcheck(operator, (*plain, *arguments[count:]))

    def function(*operands):
        result = operator(*operands, *arguments[count:])
        return tuple(result) if isinstance(result, list) else result

    assert torch.autograd.gradcheck(function, operands, fast_mode=True, check_forward_ad=True)


def test_every_operator_is_checked():
    names = {
        name for name in torch._C._dispatch_get_all_op_names() if name.startswith("phasefast::")
    }
    assert names == {f"phasefast::{name}" for name in operator_arguments()}


@each_call
def test_first_and_second_derivatives(call):
    x = X.clone().requires_grad_()
    options = {"fast_mode": True, "check_batched_grad": True}
    assert torch.autograd.gradcheck(call, x, check_forward_ad=True, **options)
    assert torch.autograd.gradgradcheck(call, x, fast_mode=True, check_fwd_over_rev=True)


@each_call
def test_torch_func(call):
    def energy(x):
        return call(x).square().sum()

    def by_autograd(x):
        x = x.clone().requires_grad_()
        return torch.autograd.grad(energy(x), x)[0]

    batch = tensor(3, 2, 30)
    torch.testing.assert_close(
        torch.vmap(call, 1)(batch.movedim(0, 1)), torch.stack([*map(call, batch)])
    )
    gradients = torch.stack([*map(by_autograd, batch)])
    torch.testing.assert_close(torch.vmap(torch.func.grad(energy))(batch), gradients)
    forward = torch.func.jvp(torch.func.grad(energy), (batch[0],), (batch[1],))[1]
    reverse = torch.func.vjp(torch.func.grad(energy), batch[0])[1](batch[1])[0]
    torch.testing.assert_close(forward, reverse)  # a Hessian is symmetric


def test_vmap_over_windows_that_are_learned():
    def theirs(windows):
        return torch.stack([torch.stft(X, 16, window=w, return_complex=True) for w in windows])

    ours = torch.vmap(lambda window: pf.torch.stft(X, 16, window=window))
    assert_agree(ours, theirs, tensor(3, 16), bound=1e-13)


@each_call
def test_gradients_are_finite_on_silence(form, call):
    assert all(values.isfinite().all() for values in with_gradients(call, torch.zeros(2, 30)))


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_checkpointing(use_reentrant):
    x = X.clone().requires_grad_()
    checkpoint(everything, x, use_reentrant=use_reentrant).sum().backward()
    torch.testing.assert_close(x.grad, torch.func.grad(lambda x: everything(x).sum())(X))


def test_compiled_as_one_graph():
    def each(x):
        return torch.cat([call(x).flatten() for call in CALLS.values()])

    assert_agree(torch.compile(each, backend="eager", fullgraph=True), each, X, bound=1e-13)


def test_compiled_with_its_backward_pass_for_any_length():
    compiled = torch.compile(everything, backend="aot_eager", fullgraph=True, dynamic=True)
    assert_agree(compiled, everything, X, bound=1e-13)
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_agree(compiled, everything, tensor(2, 57), bound=1e-13)


def test_exported_and_traced_programs_hold_the_operators():
    other = tensor(2, 30, seed=1)
    for program in (torch.export.export(Module(everything), (X,)).module(), make_fx(everything)(X)):
        assert_agree(program, everything, other, bound=1e-13)
        for name in ("stft", "istft", "spectrogram", "project", "distances"):
            assert f"phasefast.{name}." in program.code


def test_onnx_runtime_runs_the_transforms_and_a_rotation():
    onnxruntime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnxscript")

    def function(x):
        signal = pf.torch.rotate(CALLS["istft"](x), 0.5)
        return torch.cat([signal, CALLS["melspectrogram"](x).flatten(1)], 1)

    program = torch.onnx.export(Module(function).eval(), (tensor(2, 64).float(),), verbose=False)
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
    x = tensor(2, 64, dtype="float32", seed=1)
    assert relative_error(session.run(None, {"x": x.numpy()})[0], function(x)) < 1e-5


@each_call
def test_half_precision_under_autocast_is_computed_in_float32(form, call):
    x = X.bfloat16()
    with torch.autocast("cpu"):
        result = call(x.float())
    assert result.equal(call(x.float()))
    assert pf.torch.melspectrogram(x, n_fft=16, n_mels=3).dtype == torch.float32


@each_call
def test_no_value_is_read_on_another_device(call):
    """The meta device has none, so whatever would wait for a GPU fails on it."""
    x = X.to("meta").requires_grad_()
    result = call(x)
    result.sum().backward()
    assert (result.shape, x.grad.device.type) == (call(X).shape, "meta")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.parametrize("name", [*CALLS, "rotate", "RandomRotation"])
def test_a_gpu_gives_the_same_and_is_never_waited_for(name, dtype):
    call = {
        **CALLS,
        "rotate": lambda x: pf.torch.rotate(x, 0.5),
        "RandomRotation": lambda x: pf.torch.RandomRotation(rng=0)(x),
    }[name]
    x = tensor(2, 3001, dtype=dtype)
    on_gpu = x.cuda().requires_grad_()
    torch.cuda.set_sync_debug_mode("error")
    try:
        with torch.autocast("cuda"):
            call(on_gpu).sum().backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    with torch.autocast("cuda"):
        assert_agree(lambda x: call(x.cuda()).cpu(), call, x, bound=np.finfo(dtype).eps ** 0.5 * 10)
