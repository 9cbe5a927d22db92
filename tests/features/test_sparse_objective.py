import numpy as np
import pytest
import torch

from blindfit.features import sparse_objective
from blindfit.features.sparse_objective import Objective

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def by_autograd(rows, weights):
    weights = weights.double().requires_grad_()
    features = ((torch.from_numpy(rows).double() @ weights) ** 2 + 1e-8).sqrt()
    features = features / features.norm(dim=0)
    value = (features / features.norm(dim=1, keepdim=True)).sum()
    value.backward()
    return value.item(), weights.grad


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("kept_cells", [0, 10**6])
@pytest.mark.parametrize(("precision", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.2)])
def test_chunked_gradient_equals_autograd_on_the_whole_batch(
    monkeypatch, device, kept_cells, precision, tolerance
):
    monkeypatch.setitem(sparse_objective._CHUNK_CELLS, device, 30 * 70)
    monkeypatch.setattr(sparse_objective, "_KEPT_CELLS", kept_cells)
    rows = np.random.default_rng(0).lognormal(size=(500, 30)).astype(np.float32)
    weights = torch.randn(30, 12, generator=torch.Generator().manual_seed(0))
    objective = Objective(rows, 12, device, precision)
    value, gradient = objective(weights.to(device))
    expected_value, expected = by_autograd(rows * objective.scale, weights)
    assert float(value) == pytest.approx(expected_value, rel=tolerance / 100)
    assert (gradient.cpu() - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("unit", [1e-30, 1e-3, 1e30])
def test_units_and_layout_change_nothing(unit):
    rows = np.random.default_rng(0).lognormal(size=(100, 8)).astype(np.float32)
    weights = torch.randn(8, 4, generator=torch.Generator().manual_seed(0))
    _, expected = Objective(rows, 4, "cpu", torch.float32)(weights)
    rows *= unit
    for form in (rows, rows[::-1], np.asfortranarray(rows), np.broadcast_to(rows, rows.shape)):
        _, gradient = Objective(form, 4, "cpu", torch.float32)(weights)
        assert (gradient - expected).norm() < 1e-4 * expected.norm()
