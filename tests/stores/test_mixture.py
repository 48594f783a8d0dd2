import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from app.stores.mixture import RIDGE, fit_mixture


@pytest.mark.parametrize("covariance", ["tied", "diagonal", "full"])
def test_agrees_with_scikit_learn(blobs, covariance):
    points, truth = blobs
    ours = fit_mixture(points, np.eye(3)[truth], covariance, tolerance=1e-10)
    theirs = GaussianMixture(
        3,
        covariance_type=covariance[:4],
        reg_covar=RIDGE,
        tol=1e-10,
        max_iter=500,
        means_init=[points[truth == i].mean(axis=0) for i in range(3)],
        random_state=0,
    ).fit(points)
    np.testing.assert_allclose(ours.memberships, theirs.predict_proba(points), atol=1e-3)
    assert ours.measures() == pytest.approx({"aic": theirs.aic(points), "bic": theirs.bic(points)})


def test_shares_that_sum_to_one_can_be_fitted():
    points = np.random.default_rng(0).dirichlet([1, 1, 1], 30)
    mixture = fit_mixture(points, np.eye(3)[points.argmax(axis=1)], "full")
    assert np.isfinite(mixture.log_likelihood)
