import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from app.stores.forest import fit_forest, grow_forest


def test_a_tree_splits_as_scikit_learn_s_does():
    rng = np.random.default_rng(0)
    inputs, fresh = rng.normal(size=(2, 300, 1)).astype(np.float32).astype(float)
    labels, weights = rng.integers(3, size=300), rng.integers(3, size=300)
    ours = grow_forest(inputs, labels, weights[None], 1, rng)
    theirs = DecisionTreeClassifier().fit(inputs, labels, weights)
    assert ours.thresholds[0] == theirs.tree_.threshold[0]
    np.testing.assert_allclose(ours.support(fresh), theirs.predict_proba(fresh))


def test_the_forest_votes_as_scikit_learn_s_does(blobs):
    points, truth = blobs
    ours = fit_forest(points[:140], truth[:140], seed=0).support(points[140:])
    theirs = RandomForestClassifier(random_state=0).fit(points[:140], truth[:140])
    assert np.abs(ours - theirs.predict_proba(points[140:])).mean() < 0.03


def test_equal_rows_with_different_labels_share_a_leaf():
    forest = grow_forest(
        np.zeros((4, 2)), np.array([0, 1, 1, 1]), np.ones((1, 4), int), 1, np.random.default_rng(0)
    )
    assert forest.support(np.zeros((1, 2))).tolist() == [[0.25, 0.75]]
