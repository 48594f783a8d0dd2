"""The one place that lists the analyses. Their parts are imported when first needed."""

import threading
from collections.abc import Iterator
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.analysis import Analysis, Demo
    from app.web.analysis_routes import AnalysisRoutes

PACKAGES = {
    "segmentation": "app.segmentation",
    "backorder": "app.backorders",
    "store_clustering": "app.stores",
    "forecaster": "app.forecasting",
}


# Two threads that import the numeric libraries in different orders can deadlock.
_importing = threading.Lock()


@cache
def analysis(kind: str) -> "Analysis":
    with _importing:
        return resolve_name(f"{PACKAGES[kind]}.analysis:ANALYSIS")


def routes(kind: str) -> "AnalysisRoutes":
    return resolve_name(f"{PACKAGES[kind]}.routes:routes")


def demos() -> Iterator[tuple[str, str, "Demo"]]:
    """The training route, the title and the sample data of each analysis."""
    for kind, package in PACKAGES.items():
        yield routes(kind).prefix, routes(kind).tag, resolve_name(f"{package}.sample:demo")()
