"""Fits one learner: out of fold to tune and judge it, then on all the training rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from app.backorders.calibration import Calibration, log_loss
from app.backorders.catalogue import Learner
from app.backorders.categories import CategoryRates
from app.backorders.forest import Forest
from app.backorders.learners import (
    LINEAR_FAMILIES,
    SHARE_FAMILIES,
    Examples,
    Recipe,
    fit_forest,
    fit_linear,
)
from app.backorders.pool import Pool
from app.backorders.predictors import Member
from app.backorders.threads import on_threads

# The shares of a recipe's rounds at which validation considers stopping.
_STOPS = np.array([1, 4, 8, 14, 22, 32, 46, 64]) / 64
_LINEAR_START = Recipe("logistic_regression", {"C": 0.3})


@dataclass(frozen=True)
class Trial:
    learner: Learner
    pool: Pool
    seed: int


@dataclass(frozen=True)
class Validated:
    member: Member
    scores: np.ndarray
    """Out of fold, for the pool's validated rows."""


def validate(trial: Trial) -> Validated:
    return validate_with_progress(trial, lambda fraction, stage: None)


def validate_with_progress(trial: Trial, progress: Callable[[float, str], None]) -> Validated:
    learner, pool, seed = trial.learner, trial.pool, trial.seed
    turns = pool.folds.turns()

    def out_of_fold(recipe: Recipe) -> np.ndarray:
        progress(0.5 * learner.recipes.index(recipe) / len(learner.recipes), "Validating")

        def one_turn(fold: int) -> np.ndarray:
            fitting, validating = turns[fold]
            member = _fit(recipe, pool, fitting, [seed + fold])
            return staged_scores(member, recipe, pool.features[validating])

        scores = np.zeros((len(stops(recipe)), len(pool.labels)))
        for (_, validating), staged in zip(
            turns, on_threads(one_turn, range(len(turns))), strict=True
        ):
            scores[:, validating] = staged
        return scores[:, pool.folds.validated]

    # Several fits already share the cores, and BLAS rounds differently on several threads.
    with threadpool_limits(1, "blas"):
        tried = (
            (replace(recipe, rounds=rounds), scores)
            for recipe in learner.recipes
            for rounds, scores in zip(stops(recipe), out_of_fold(recipe), strict=True)
        )
        recipe, scores = min(tried, key=lambda option: calibrated_loss(option[1], pool))
        progress(0.5, "Fitting the final model")
        everything = np.ones(len(pool.labels), bool)
        member = _fit(recipe, pool, everything, list(range(seed, seed + learner.bags)))
    return Validated(member, scores)


def _fit(recipe: Recipe, pool: Pool, rows: np.ndarray, bags: list[int]) -> Member:
    """Averages one forest for each bag. The bags share the encoding and any linear model."""
    rates, matrix = CategoryRates.fit(
        pool.features, pool.labels, pool.folds.groups, pool.category_sizes, rows
    )

    def examples(bag: int) -> Examples:
        chosen = rows & pool.bag(bag)
        return Examples(matrix[chosen], pool.labels[chosen], seed=bag % 2**31)

    if recipe.family in LINEAR_FAMILIES:
        return Member(rates, linear=fit_linear(recipe, examples(bags[0])))
    linear = fit_linear(_LINEAR_START, examples(bags[0])) if recipe.linear_start else None

    def grow(bag: int) -> Forest:
        own = examples(bag)
        start = linear.score(own.matrix) if linear else None
        return fit_forest(recipe.for_bag(bag), replace(own, start=start))

    forest = Forest.average(on_threads(grow, bags))
    return Member(rates, forest, linear, scores_shares=recipe.family in SHARE_FAMILIES)


def stops(recipe: Recipe) -> list[int]:
    return np.unique(np.ceil(_STOPS * recipe.rounds)).astype(int).tolist()


def staged_scores(member: Member, recipe: Recipe, matrix: np.ndarray) -> np.ndarray:
    """The scores at each of the recipe's stops, in one pass over the trees."""
    if not (recipe.rounds and member.forest):
        return member.score(matrix)[None]
    encoded = member.rates.apply(matrix)
    start = member.linear.score(encoded) if member.linear else 0
    return start + member.forest.staged_scores(encoded, stops(recipe))


def calibrated_loss(scores: np.ndarray, pool: Pool) -> float:
    labels, weights = pool.labels[pool.folds.validated], pool.weights[pool.folds.validated]
    return log_loss(Calibration.fit(scores, labels, weights).log_odds(scores), labels, weights)
