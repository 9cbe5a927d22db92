import numpy as np
import pytest
import torch
from sklearn.utils.estimator_checks import check_estimator

from blindfit.errors import InputError
from blindfit.features.autoencoder import DenoisingAutoencoder, swap_noise
from blindfit.runtime.deadline import Deadline

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
rng = np.random.default_rng(0)
X = rng.normal(size=(600, 2)) @ rng.normal(size=(2, 20))


def small(**options):
    return DenoisingAutoencoder((6, 3), max_epochs=2, random_state=0).set_params(**options)


def test_estimator_checks():
    check_estimator(small(), on_skip=None)


def test_swap_noise_takes_its_share_of_cells_from_the_same_column():
    rows, batch = np.arange(50_000).reshape(1000, 50), np.arange(400, 800)
    noisy = swap_noise(rows, batch, 0.15, np.random.default_rng(0))
    swapped = noisy != rows[batch]
    assert swapped.mean() == pytest.approx(0.15, abs=0.01)
    np.testing.assert_array_equal(noisy % 50, rows[batch] % 50)
    assert (noisy[swapped] // 50).mean() == pytest.approx(500, abs=20)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("sizes", [(32,), (192, 192)])
def test_learns_to_undo_the_noise(device, sizes):
    model = small(hidden_layer_sizes=sizes, max_epochs=25, learning_rate=0.01, device=device)
    # Passing the noisy row through unchanged would score 2 x 0.15.
    assert model.fit(X).loss_curve_[-1] < 0.1


def test_output_is_the_hidden_layers_joined_alone_as_in_a_batch():
    fitted = small().fit(X)
    Z = fitted.transform(X)
    second = fitted.operation_.parts[-1].parts[1]
    assert len(fitted.get_feature_names_out()) == Z.shape[1] == 9
    np.testing.assert_allclose(Z[:, 6:], second.apply(Z[:, :6]))
    np.testing.assert_allclose(fitted.transform(X[3:4]), Z[3:4], atol=1e-9)


def test_offsets_and_units_do_not_matter():
    expected = small().fit_transform(X)
    np.testing.assert_allclose(small().fit_transform(X + 1.7e9), expected, atol=1e-4)
    np.testing.assert_allclose(small().fit_transform(X * 1e-9), expected, atol=1e-4)


def test_zero_rows_gaps_and_constant_columns_give_finite_output():
    rows = X.copy()
    rows[0], rows[1, 2], rows[:, 3], rows[:, 4] = 0, np.nan, 5, np.nan
    assert np.isfinite(small().fit_transform(rows)).all()


def test_stops_at_the_deadline():
    assert len(small(max_epochs=10**6).fit(X, deadline=Deadline.after(0)).loss_curve_) == 1


@pytest.mark.parametrize(
    "option", [{"hidden_layer_sizes": ()}, {"swap_probability": 1.5}, {"learning_rate": 1e30}]
)
def test_wrong_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        small(**option).fit(X)
