"""An analysis that does as it is told, to test the spine with: it waits, crashes or splits."""

import os
from pathlib import Path

_HERE = Path(__file__).parent

# Give this to a service or a worker.
TOY_ENV = {"PYTHONPATH": os.pathsep.join([str(_HERE / "site"), str(_HERE.parents[1])])}
