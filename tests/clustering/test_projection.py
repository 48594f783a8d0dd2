import numpy as np
from sklearn.decomposition import PCA

from app.clustering.projection import Projection


def test_agrees_with_scikit_learn_signs_included():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 5)) @ rng.normal(size=(5, 5)) + 10
    projection, reference = Projection.fit(points), PCA(3).fit(points)
    coordinates = projection.apply(points, 3)
    np.testing.assert_allclose(projection.explained[:3], reference.explained_variance_ratio_)
    np.testing.assert_allclose(coordinates, reference.transform(points), atol=1e-9)
    np.testing.assert_allclose(
        projection.restore(coordinates), reference.inverse_transform(coordinates)
    )


def test_constant_points_explain_nothing():
    assert Projection.fit(np.ones((4, 2))).explained.tolist() == [0, 0]
