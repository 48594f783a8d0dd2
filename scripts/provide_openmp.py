"""Usage: provide_openmp.py FOLDER. Makes sure that LightGBM will find an OpenMP runtime.

LightGBM's wheel brings none. Where Linux has none either, scikit-learn's copy is linked into
FOLDER, which the Makefile puts on the library path.
"""

import ctypes
import subprocess
import sys
import sysconfig
from pathlib import Path

PACKAGES = Path(sysconfig.get_path("platlib"))
REMEDY = "`apt-get install libgomp1`, `dnf install libgomp` or, on macOS, `brew install libomp`"


def has_openmp():
    if sys.platform != "linux":
        return subprocess.run([sys.executable, "-c", "import lightgbm"]).returncode == 0
    try:
        ctypes.CDLL("libgomp.so.1")
    except OSError:
        return False
    return True


def main(folder):
    link = Path(folder, "libgomp.so.1")
    link.unlink(missing_ok=True)
    if has_openmp():
        return
    bundled = next(PACKAGES.glob("scikit_learn.libs/libgomp*"), None)
    if bundled is None:
        sys.exit(f"LightGBM needs an OpenMP runtime. Run {REMEDY}, and try again.")
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(bundled)
    print(
        "This machine has no OpenMP runtime, so `make` will use scikit-learn's copy.\n"
        f"Before you run .venv/bin/shelfwise without `make`, run {REMEDY}."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
