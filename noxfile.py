"""Development tasks. `nox -l` lists them; plain `nox` lints, and tests the oldest and the newest Python."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import nox

nox.options.sessions = ["lint", "tests"]
nox.options.default_venv_backend = "uv|virtualenv"

ROOT = Path(__file__).parent
PROJECT = nox.project.load_toml(ROOT / "pyproject.toml")
LARGEST_WHEEL = 8_000_000
DOCSTRING_EXAMPLES = "tests/test_package.py::test_the_documented_example_runs"


def _runs(version):
    python = shutil.which(f"python{version}")
    return python and subprocess.run([python, "-V"], capture_output=True).returncode == 0


NEWEST = [version for version in ("3.15", "3.14", "3.13", "3.12") if _runs(version)][:1]


def _install(session, *groups):
    session.install("-e", ".[test]", *nox.project.dependency_groups(PROJECT, *groups))


@nox.session
def lint(session):
    """Check style, types and the direction of imports."""
    _install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session(python=["3.11", *NEWEST])
def tests(session):
    """Run the tests with the releases that each Python resolves to."""
    _install(session)
    session.run("pytest", *(session.posargs or ["-n", "auto"]))


@nox.session(python="3.11", venv_backend="uv")
def lowest(session):
    """Run the tests with the lowest release of each dependency that pyproject.toml allows."""
    session.install("--resolution", "lowest-direct", "--only-binary", ":all:", "-e", ".[test]")
    session.run("pytest", *(session.posargs or ["-n", "auto"]))


@nox.session(python=NEWEST or None)
def examples(session):
    """Run the manual's code and the docstrings' examples on the newest Python, with warnings as errors."""
    _install(session)
    session.install("-e", ".[cellrank]")
    session.run("pytest", "-W", "error", "tests/check_manual.py", DOCSTRING_EXAMPLES, *session.posargs)


@nox.session
def install(session):
    """Run the demo outside the checkout, from the wheel and from a git URL."""
    session.install("build")
    with tempfile.TemporaryDirectory() as folder:
        session.run("python", "-m", "build", "--outdir", folder)
        (wheel,) = Path(folder).glob("*.whl")
        if wheel.stat().st_size > LARGEST_WHEEL:
            session.error(f"The wheel has {wheel.stat().st_size:,} bytes.")
        session.install(str(wheel))
        for number, source in enumerate([str(wheel), f"git+{ROOT.as_uri()}"]):
            session.install("--force-reinstall", "--no-deps", source)
            place = Path(folder) / str(number)
            place.mkdir()
            with session.chdir(place):
                session.run("scpotency", "demo")


@nox.session
def docs(session):
    """Build the manual into docs/_build; a warning fails it."""
    _install(session, "docs")
    session.run("sphinx-build", "-W", "--keep-going", "docs", "docs/_build")


@nox.session
def tutorials(session):
    """Execute the tutorials, and store their output in place."""
    _install(session, "tutorials")
    session.install("-e", ".[cellrank]")
    notebooks = session.posargs or sorted(map(str, ROOT.glob("tutorials/*.ipynb")))
    no_timestamps = "--ExecutePreprocessor.record_timing=False"
    session.run("jupyter", "nbconvert", "--to", "notebook", "--execute", "--inplace", no_timestamps, *notebooks)


@nox.session
def benchmarks(session):
    """Print time, peak memory and growth of every public function; or run another script: `-- scores`."""
    _install(session)
    session.install("scikit-misc")  # For scanpy's seurat_v3 flavour.
    name, *arguments = session.posargs or ["every_function"]
    session.run("python", f"benchmarks/{name}.py", *arguments)


@nox.session(python=NEWEST or None)
def ecosystem(session):
    """Drive CellRank with our results, and open the command line's output in CELLxGENE Annotate."""
    _install(session)
    session.install("-e", ".[cellrank]", "uv")
    session.run("pytest", "tests/test_ecosystem.py")
    program = shutil.which("scpotency", path=session.bin)
    session.run("uv", "run", "--python", "3.11", "--script", "scripts/check_cellxgene.py", program)
