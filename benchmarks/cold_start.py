"""What a user waits for after installing: help, the first score and the first command, each in a new process."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from _tools import shared_folder

FIRST_POTENCY = """
import time, scpotency as scp
adata = scp.datasets.intestine()
start, cpu_start = time.perf_counter(), time.process_time()
scp.tl.potency(adata)
print(time.perf_counter() - start, time.process_time() - cpu_start)
"""
REPEATS = 5


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(folder, kernels, *arguments):
    """Return the seconds and CPU seconds that the process prints, or else its own."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / kernels)}
    # pip compiles Python's bytecode on installing. Where it is missing, the first import here makes it.
    environment.setdefault("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start, cpu_start = time.perf_counter(), cpu_of_children()
    result = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, check=True)
    if FIRST_POTENCY in arguments:
        return tuple(map(float, result.stdout.split()))
    return time.perf_counter() - start, cpu_of_children() - cpu_start


def main():
    source = (shared_folder() / "data" / "pbmc_zheng.h5ad").resolve()
    run = "-m", "scpotency", "run", str(source), "-fo", "out.h5ad", "--report", "out.html"
    cases = {
        "`scpotency --help`": ("-m", "scpotency", "--help"),
        "`import scanpy`": ("-c", "import scanpy"),
        "`tl.potency` on the demo data, after the import": ("-c", FIRST_POTENCY),
        "`scpotency run --report` on 3,774 blood cells": run,
    }
    print("| | First ever, s | CPU s | Later, s | CPU s |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for arguments in cases.values():
            measure(folder, "compiled", *arguments)
        for number, (label, arguments) in enumerate(cases.items()):
            first = min(measure(folder, f"empty-{number}-{repeat}", *arguments) for repeat in range(REPEATS))
            later = min(measure(folder, "compiled", *arguments) for _ in range(REPEATS))
            print(f"| {label} |", *(f"{seconds:.2f} |" for seconds in (*first, *later)), flush=True)


if __name__ == "__main__":
    main()
