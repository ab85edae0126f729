"""What holds for the package as a whole."""

import doctest
import os
import shutil
import subprocess
import sys
from copy import deepcopy
from functools import lru_cache
from inspect import ismodule
from pathlib import Path
from typing import NamedTuple

import pytest
import scanpy as sc

import scpotency as scp

PUBLIC = {
    f"{module}.{name}": getattr(getattr(scp, module), name)
    for module in ("pp", "tl", "pl", "get", "datasets")
    for name in getattr(scp, module).__all__
} | {"read": scp.read}
HEADLINERS = "pp.ffaves pp.esfw tl.signalling_entropy tl.ccat tl.potency tl.potency_states pl.potency_landscape"


def run_python(code, **environment):
    result = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_scanpy_gains_the_headline_functions_alone():
    added = {
        name for name, ours in PUBLIC.items() if getattr(getattr(sc, name.split(".")[0]), ours.__name__, 0) is ours
    }
    assert added == set(HEADLINERS.split())


def test_importing_replaces_nothing_loads_no_data_and_compiles_nothing():
    code = """
import sys, scanpy, numba.core.event
scanpy.tl.ccat = "theirs"
opened = []
sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
with numba.core.event.install_recorder("numba:compile") as compiled:
    import scpotency
data = [path for path in opened if "scpotency" in path and ("resources" in path or path.endswith(".nbc"))]
print(scanpy.tl.ccat, len(compiled.buffer), len(data))
"""
    assert run_python(code) == ["theirs", "0", "0"]


def test_an_install_with_nowhere_to_cache_still_scores(tmp_path):
    copy = shutil.copytree(Path(scp.__file__).parent, tmp_path / "scpotency", ignore=shutil.ignore_patterns("__py*"))
    # Files in place of the cache folders stop even root from writing.
    for package in copy.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    (tmp_path / "home").touch()
    code = """
import scpotency as scp
print(scp.__file__, scp.tl.ccat(scp.datasets.intestine(), copy=True).obs["ccat"].sum())
"""
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
    path, total = run_python(code, PYTHONPATH=str(tmp_path), NUMBA_CACHE_DIR="", **home)
    assert Path(path).parent == copy
    assert not list(tmp_path.rglob("*.nbi"))
    assert float(total) == pytest.approx(scp.tl.ccat(scp.datasets.intestine(), copy=True).obs["ccat"].sum())


class Step(NamedTuple):
    """A statement of a docstring, without its place there."""

    source: str
    want: str
    exception: str | None
    options: tuple


def example_steps(name):
    steps = doctest.DocTestParser().get_examples(PUBLIC[name].__doc__)
    return tuple(Step(step.source, step.want, step.exc_msg, tuple(step.options.items())) for step in steps)


@lru_cache(maxsize=12)
def variables_after(steps):
    """Run an example and check what it prints. The first steps are often another example's, which ran them already."""
    if not steps:
        return {}
    before = variables_after(steps[:-1])
    copies = {name: value if ismodule(value) else deepcopy(value) for name, value in before.items()}
    source, want, exception, options = steps[-1]
    last = doctest.DocTest(
        [doctest.Example(source, want, exception, options=dict(options))], copies, "the example", None, 0, None
    )
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(last, clear_globs=False).failed == 0
    return {name: value for name, value in last.globs.items() if name != "__builtins__"}


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("name", sorted(PUBLIC, key=lambda name: [step.source for step in example_steps(name)]))
def test_the_documented_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert example_steps(name)
    variables_after(example_steps(name))
