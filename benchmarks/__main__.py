"""Run every benchmark, or the named ones: `python -m benchmarks [NAME ...]`."""

import argparse
import importlib
import os
from pathlib import Path

for variable in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "2"

names = [
    path.stem.removeprefix("bench_") for path in sorted(Path(__file__).parent.glob("bench_*.py"))
]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(names)}")
chosen = parser.parse_args().names
if unknown := set(chosen) - set(names):
    parser.error(f"no benchmark named {', '.join(sorted(unknown))}; choose from {', '.join(names)}")
for name in chosen or names:
    try:
        importlib.import_module(f"benchmarks.bench_{name}").main()
    except ModuleNotFoundError as error:
        print(f'\nSkipped the rest of {name}: {error}. Install the peers: pip install ".[bench]"')
