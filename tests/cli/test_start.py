"""The program's first moments, in processes of their own."""

import signal
import subprocess
import sys
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

import scpotency as scp
from scpotency._cli.options import SCALES, SCORES
from scpotency._results import kinds

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
ENTRY = EntryPoint("scpotency", PROJECT["scripts"]["scpotency"], "console_scripts")
CTRL_C_AMID_IMPORTS = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job would ignore it.
sys.addaudithook(lambda event, details: event == "import" and details[0] == {!r} and signal.raise_signal(signal.SIGINT))
"""


def script(folder, prelude=""):
    """Write the program as pip does."""
    path = folder / "scpotency"
    path.write_text(f"{prelude}\nimport sys\nfrom {ENTRY.module} import {ENTRY.attr}\nsys.exit({ENTRY.attr}())\n")
    return str(path)


def python(*arguments, cwd=None):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, cwd=cwd)


@pytest.mark.parametrize("as_module", [True, False])
@pytest.mark.parametrize(("arguments", "status"), [("--help", 0), ("run --help", 0), ("--version", 0), ("run", 2)])
def test_help_and_usage_errors_import_no_scientific_library(arguments, status, as_module, tmp_path):
    program = ["-m", "scpotency"] if as_module else [script(tmp_path)]
    result = python("-X", "importtime", *program, *arguments.split())
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.returncode == status, result.stderr
    assert ("scpotency" in result.stdout) == (status == 0)
    assert imported & {"click", "numpy", "scanpy"} == {"click"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("library", ["click", "scanpy"])
def test_ctrl_c_during_the_start_prints_nothing(library, tmp_path):
    result = python(script(tmp_path, CTRL_C_AMID_IMPORTS.format(library)), "demo", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (-signal.SIGINT, "")


def test_another_package_run_with_m_gets_the_whole_library(tmp_path):
    (tmp_path / "pipeline").mkdir()
    (tmp_path / "pipeline" / "__init__.py").write_text("import scanpy, scpotency\nprint(scanpy.tl.potency.__name__)")
    (tmp_path / "pipeline" / "__main__.py").touch()
    assert python("-m", "pipeline", "scpotency", cwd=tmp_path).stdout.split() == ["potency"]


def test_the_program_offers_the_librarys_scores_and_scales():
    assert [*SCORES, "expression_entropy"] == list(kinds.SCORES)
    assert get_args(get_type_hints(scp.tl.potency)["scale"]) == SCALES
