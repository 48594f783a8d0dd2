"""Store clustering's steps on Iowa, written plainly with the usual libraries."""

from pathlib import Path

import numpy as np
import pandas as pd
from fcmeans import FCM
from minisom import MiniSom
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import pairwise_distances, silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import cross_val_score

STORE, SALES, CATEGORY = "Store Number", "Sale (Dollars)", "Category Name"


def cluster_stores(sales: Path, products: Path, stores: Path) -> pd.Series:
    categories = pd.read_parquet(products, columns=["Item Number", CATEGORY])
    lines = pd.read_parquet(sales).merge(categories.drop_duplicates("Item Number"), how="left")
    dates = pd.to_datetime(lines["Date"])
    lines = lines.assign(
        quarter=dates.dt.to_period("Q"),
        month=dates.dt.to_period("M"),
        week=dates.dt.to_period("W"),
        weekday=dates.dt.weekday,
    )
    figures, quarterly = roll_up(lines, [STORE]), roll_up(lines, [STORE, "quarter"])
    months = lines.groupby(STORE)["month"].nunique()
    eligible = figures[months > 0.8 * lines["month"].nunique()]

    low, high = eligible.quantile(0.01), eligible.quantile(0.99)
    capped = eligible.fillna(eligible.median()).clip(low, high, axis=1).loc[:, high > low]
    names = select(capped)

    def scale(table: pd.DataFrame) -> np.ndarray:
        filled = table.fillna(eligible.median()).clip(low, high, axis=1)
        return ((filled - capped.mean()) / capped.std())[names].to_numpy()

    points, quarter_points = scale(eligible), scale(quarterly)
    distances = pairwise_distances(points)
    candidates = []
    for technique, labels in partitions(points):
        forest = RandomForestClassifier(50, random_state=0).fit(points, labels)
        placed = pd.Series(forest.predict(quarter_points), quarterly.index).unstack()
        before = placed.shift(axis=1)
        same = labels[:, None] == labels
        candidates.append(
            {
                "technique": technique,
                "labels": labels,
                "forest": forest,
                "valid": np.bincount(labels).min() >= 30,
                "silhouette": silhouette_score(distances, labels, metric="precomputed"),
                "dunn": distances[~same].min(initial=np.inf) / distances[same].max(),
                "migration": (placed != before)
                .where(placed.notna() & before.notna())
                .mean()
                .mean(),
            }
        )
    ranked = pd.DataFrame(candidates).query("valid").sort_values("silhouette")
    chosen = ranked.groupby("technique").tail(1).sort_values("migration").iloc[0]
    cross_val_score(chosen.forest, points, chosen.labels, cv=5)

    clusters = pd.Series(chosen.forest.predict(scale(figures)), figures.index)
    described = figures.join(pd.read_parquet(stores).drop_duplicates("Store").set_index("Store"))
    described.groupby(clusters).mean(numeric_only=True)
    shares = figures.filter(like="share_")
    gaps = (shares.groupby(clusters).transform("mean") - shares).mul(figures["weekly"], axis=0)
    gaps.fillna(0).idxmax(axis=1)
    return clusters


def roll_up(lines: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    sums = lines.groupby(keys).agg(
        sales=(SALES, "sum"),
        units=("Bottles Sold", "sum"),
        lines=(SALES, "size"),
        invoices=("Invoice", "nunique"),
        weeks=("week", "nunique"),
    )
    rates = {
        "weekly": sums.sales / sums.weeks,
        "frequency": sums.invoices / sums.weeks,
        "spend": sums.sales / sums.invoices,
        "basket": sums.units / sums.invoices,
        "breadth": sums.lines / sums.invoices,
        "price": sums.sales / sums.units,
    }
    shares = [
        lines.groupby([*keys, column])[SALES].sum().unstack(fill_value=0).add_prefix(prefix)
        for column, prefix in ((CATEGORY, "share_"), ("weekday", "weekday_"))
    ]
    return pd.DataFrame(rates).join([table.div(sums.sales, axis=0) for table in shares])


def select(table: pd.DataFrame) -> list[str]:
    closeness = table.corr() ** 2
    groups = fcluster(linkage(squareform(1 - closeness, checks=False), "average"), 30, "maxclust")
    members = (closeness.columns[groups == group] for group in np.unique(groups))
    return [closeness.loc[own, own].mean().idxmax() for own in members]


def partitions(points: np.ndarray) -> list[tuple[str, np.ndarray]]:
    som = MiniSom(10, 10, points.shape[1], sigma=5, topology="hexagonal", random_seed=0)
    som.train_random(points, 15_000)
    nodes = som.quantization(points)
    found = []
    for k in (3, 4, 5):
        fuzzy = FCM(n_clusters=k, m=1.3, random_state=0)
        fuzzy.fit(points)
        mixture = GaussianMixture(k, covariance_type="tied", random_state=0)
        found += [
            ("hierarchical", AgglomerativeClustering(k).fit_predict(points)),
            ("som", KMeans(k, n_init=10, random_state=0).fit_predict(nodes)),
            ("gmm", mixture.fit_predict(points)),
            ("fcm", fuzzy.predict(points)),
            ("kmeans", KMeans(k, n_init=10, random_state=0).fit_predict(points)),
        ]
    return found
