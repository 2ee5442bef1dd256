import pytest


@pytest.fixture(params=["kernel", "formula"])
def form(request, monkeypatch):
    """Runs a test on our kernels, and on the formulas that other devices use."""
    if request.param == "formula":
        monkeypatch.setattr("phasefast.torch._operator.Operator._needs_formula", lambda *_: True)
    return request.param
