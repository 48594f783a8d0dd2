"""The report of a backorder model. Every chart is of the test rows."""

import numpy as np

from app.analysis import StoredModel
from app.backorders.metrics import Curve
from app.backorders.schemas import BackorderMetrics, BackorderRequest, BackorderResult
from app.reports import Bullets, Chart, Section, Stat, Table, Text, charts, number, page, percent

_CURVE_POINTS = 400
_FEATURES_SHOWN = 15
_MEANINGS = {
    "stock_margin": "how far stock and units in transit exceed a month's demand, measured in "
    "that demand's usual swings",
    "months_of_cover": "how many months stock and units in transit would last",
    "lead_time_cover": "how many lead times stock and units in transit would last",
    "reorder_point": "safety stock plus the sales during one lead time",
    "usable_stock": "stock above the reorder point",
}
_LEARNERS = {
    "lightgbm_ensemble": "LightGBM ensemble",
    "logistic_regression": "Logistic regression",
    "linear_svm": "Linear SVM",
    "decision_tree": "Decision tree",
    "random_forest": "Random forest",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "stack": "Stack of 15 learners",
}


def render(model: StoredModel) -> str:
    result = BackorderResult.model_validate(model.result)
    request = BackorderRequest.model_validate(model.params)
    metrics, test = result.metrics, model.table("test")
    probability, actual = test["probability"].to_numpy(), test["actual"].to_numpy()
    stats = [
        Stat("Recall", percent(metrics.recall, 0), "of backorders are caught"),
        Stat("Precision", percent(metrics.precision), "of flags are right"),
        Stat("Threshold", _chance(result.threshold), "flagged from this chance up"),
        Stat("ROC AUC", number(metrics.roc_auc, 3), "0.5 is chance, 1 is perfect"),
        Stat("G-mean", number(metrics.g_mean, 3), "recall and specificity together"),
    ]
    sections = [
        Section("What the threshold does", [Text(_rule(request, result)), _confusion(metrics)]),
        Section("What other thresholds would catch and cost", _alternatives(model, result)),
        Section("How well parts are ranked", [_curves(Curve.of(probability, actual), result)]),
        Section("Whether the probabilities hold", [_calibration(probability, actual, metrics)]),
        Section("What drives the predictions", [_importances(result), *_glossary(result)]),
        Section("Leaderboard", _leaderboard(result)),
        Section("How it was tested", [_method(result)]),
    ]
    return page(model, "Backorder prediction", _conclusion(metrics), stats, sections)


def _chance(probability: float) -> str:
    return percent(probability, 3 if probability < 0.001 else 2 if probability < 0.1 else 1)


def _conclusion(metrics: BackorderMetrics) -> str:
    if metrics.precision is None:
        return "In a test on unseen rows, the model flags no part at this threshold. Lower it."
    flagged = (metrics.true_positives + metrics.false_positives) / metrics.rows
    return (
        f"In a test on unseen rows, the model catches {percent(metrics.recall, 0)} of the "
        f"backorders by flagging {percent(flagged)} of the parts. Of the flagged parts, "
        f"{percent(metrics.precision)} went on backorder, against {percent(metrics.base_rate)} "
        "of all parts."
    )


def _rule(request: BackorderRequest, result: BackorderResult) -> str:
    if request.costs:
        goal = (
            f"costs least when a miss costs {number(request.costs.miss)} and a false alarm "
            f"{number(request.costs.false_alarm)}"
        )
    elif request.target_recall:
        goal = f"caught {percent(request.target_recall, 0)} of the backorders in validation"
    elif request.review_capacity:
        parts = request.parts_per_review or result.validation.parts
        goal = f"flags about {number(request.review_capacity)} of every {number(parts)} parts"
    else:
        goal = (
            "gave the best G-mean in validation: it balances catching backorders against leaving "
            "sound parts alone"
        )
    return f"A part is flagged at a chance of {_chance(result.threshold)} or more. That {goal}."


def _confusion(metrics: BackorderMetrics) -> Table:
    caught, missed = metrics.true_positives, metrics.false_negatives
    false_alarms, quiet = metrics.false_positives, metrics.true_negatives
    return Table(
        ["Test rows", "Flagged", "Not flagged", "All"],
        [
            ["Went on backorder", caught, missed, caught + missed],
            ["Did not", false_alarms, quiet, false_alarms + quiet],
            ["All", caught + false_alarms, missed + quiet, metrics.rows],
        ],
    )


def _alternatives(model: StoredModel, result: BackorderResult) -> list[Text | Table]:
    table = model.table("thresholds")
    outcomes, priced = table.to_pylist(), "cost" in table.column_names
    headers = ["Threshold", "Parts to review", "Share of parts", "Caught", "Recall", "Missed"]
    headers += ["False alarms", "Reviews per catch"] + ["Cost"] * priced
    rows = [
        [
            _chance(row["threshold"]),
            row["flagged"],
            percent(row["flagged"] / result.metrics.rows),
            row["caught"],
            percent(row["caught"] / (row["caught"] + row["missed"]), 0),
            row["missed"],
            row["false_alarms"],
            number(row["flagged"] / row["caught"] if row["caught"] else None, 1),
            *([row["cost"]] if priced else []),
        ]
        for row in outcomes
    ]
    in_use = {at for at, row in enumerate(outcomes) if row["threshold"] == result.threshold}
    return [
        Text(
            f"Out of {number(result.metrics.rows)} test rows, with the threshold in use marked. "
            "To take another, revise the model with your costs, a target recall or the number "
            "of parts that you can review. That needs no retraining."
        ),
        Table(headers, rows, in_use),
    ]


def _curves(curve: Curve, result: BackorderResult) -> Chart:
    metrics = result.metrics
    # Even steps along the ROC curve, which are fine where it is steep.
    travelled = curve.recall + curve.false_alarm_rate
    shown = np.unique(np.searchsorted(travelled, np.linspace(0, 2, _CURVE_POINTS)))
    figure, (roc, precision) = charts.figure(columns=2, height=3.9)
    guess = {"color": charts.MUTED, "linestyle": ":", "linewidth": 1, "label": "Guessing"}
    point = {"color": charts.colour(1), "zorder": 3, "clip_on": False, "label": "Threshold in use"}

    roc.plot(100 * np.r_[0, curve.false_alarm_rate[shown]], 100 * np.r_[0, curve.recall[shown]])
    roc.plot([0, 100], [0, 100], **guess)
    roc.scatter(100 * (1 - metrics.specificity), 100 * metrics.recall, **point)
    roc.annotate(
        f"G-mean {metrics.g_mean:.3f}",
        (100 * (1 - metrics.specificity), 100 * metrics.recall),
        xytext=(9, -12 if metrics.recall > 0.1 else 6),
        textcoords="offset points",
    )
    roc.set(title=f"ROC curve, area {metrics.roc_auc:.3f}", xlim=(0, 100), ylim=(0, 102))
    roc.set(xlabel="Sound parts flagged, %", ylabel="Backorders caught, %")

    precision.plot(100 * curve.recall[shown], 100 * curve.precision[shown])
    precision.axhline(100 * metrics.base_rate, **guess)
    if metrics.precision is not None:
        precision.scatter(100 * metrics.recall, 100 * metrics.precision, **point)
    precision.set(title=f"Precision against recall, area {metrics.pr_auc:.3f}")
    precision.set(xlabel="Backorders caught, %", ylabel="Flags that are right, %")
    precision.set(xlim=(0, 100), ylim=(0, 102))
    charts.legend(figure)
    return Chart(figure, "Each point of a curve is one threshold. Higher curves are better.")


def _calibration(probability: np.ndarray, actual: np.ndarray, metrics: BackorderMetrics) -> Chart:
    # Groups expect equally many backorders; equally many rows would leave most with none.
    order = np.argsort(probability, kind="stable")
    expected = np.cumsum(probability[order])
    count = int(np.clip(actual.sum() // 15, 3, 10))
    cuts = np.searchsorted(expected, expected[-1] * np.arange(1, count) / count)
    groups = [rows for rows in np.split(order, cuts) if len(rows)]
    predicted = np.array([probability[rows].mean() for rows in groups])
    observed = np.array([actual[rows].mean() for rows in groups])
    margin = 1.96 * np.sqrt(predicted * (1 - predicted) / [len(rows) for rows in groups])

    figure, ax = charts.figure(height=3.4)
    ax.fill_between(
        100 * predicted,
        100 * (predicted - margin).clip(0),
        100 * (predicted + margin).clip(max=1),
        color=charts.RULE,
        label="Range due to chance",
    )
    ax.plot(100 * predicted, 100 * predicted, ":", color=charts.MUTED, label="Perfect")
    ax.plot(100 * predicted, 100 * observed, "o-", clip_on=False, label="Test rows")
    ax.set(xlabel="Predicted chance, %", ylabel="Went on backorder, %")
    ax.set_xlim(left=0)
    ax.set_ylim(bottom=0)
    charts.legend(figure)
    return Chart(
        figure,
        "Parts are grouped by their predicted chance. Over all test rows the model expected "
        f"{_chance(metrics.mean_probability)} to go on backorder, and "
        f"{_chance(metrics.base_rate)} did.",
    )


def _importances(result: BackorderResult) -> Chart:
    top = result.importances[:_FEATURES_SHOWN]
    figure, ax = charts.figure(height=0.9 + 0.25 * len(top))
    colours = [charts.colour(0 if item.feature in result.columns else 2) for item in top]
    labels, shares = [item.feature for item in top], [item.importance for item in top]
    charts.bars(ax, labels, shares, colours=colours, format="{:.1%}")
    return Chart(
        figure,
        f"The top {len(top)} of {len(result.importances)} features, by their share of all that "
        "moves the predictions. Blue are your columns; green are engineered from them.",
    )


def _glossary(result: BackorderResult) -> list[Bullets]:
    shown = [item.feature for item in result.importances[:_FEATURES_SHOWN]]
    lines = [f"{n}: {_MEANINGS[n]}." for n in shown if n in _MEANINGS and n not in result.columns]
    return [Bullets(lines)] if lines else []


def _leaderboard(result: BackorderResult) -> list[Text | Table]:
    rows = [
        [_LEARNERS[row.learner], *(number(v, 4) for v in (row.roc_auc, row.pr_auc, row.g_mean))]
        for row in result.leaderboard
    ]
    alone = " A full search compares it with seven other learners and a stack." * (len(rows) == 1)
    return [
        Text(
            "The marked learner is served. These figures are from validation, on other rows, so "
            f"they differ from the test figures above.{alone}"
        ),
        Table(["Learner", "ROC AUC", "PR AUC", "G-mean"], rows, {0}),
    ]


def _method(result: BackorderResult) -> Bullets:
    validation, metrics = result.validation, result.metrics
    chosen = {
        "stratified": "drawn at random, with their fair share of backorders",
        "grouped": "drawn at random by whole parts, so that all of those parts were new",
        "time": f"the latest ones, from {validation.test_from} on",
    }
    return Bullets(
        [
            f"{number(validation.training_rows)} rows with {number(validation.training_positives)} "
            "backorders were used to fit trial models, calibrate them and set the threshold.",
            f"{number(validation.test_rows)} other rows with "
            f"{number(metrics.true_positives + metrics.false_negatives)} backorders were kept "
            f"back to test the trial models. They were {chosen[validation.method]}.",
            "The served model was then fitted in the same way on all rows. It has had more to "
            "learn from, so the figures here err on the low side.",
        ]
    )
