"""The cache of compiled kernels, in a small package of its own that holds a copy of `jit.py`."""

import gc
import importlib
import shutil
import sys

import pytest

from scpotency._core import jit

CALLER = """
from .callee import factor
from .jit import lean_kernel

@lean_kernel
def scaled(x):
    return factor() * x
"""
CALLEE = """
from .jit import inner_kernel

@inner_kernel
def factor():
    return {}
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "kernels"
    folder.mkdir()
    shutil.copy(jit.__file__, folder)
    (folder / "__init__.py").touch()
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(2))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path / "cache"))  # As NUMBA_CACHE_DIR does.
    return folder


def after_restart(x=10):
    """Import anew, and return the kernel's result and where its code came from."""
    for name in [name for name in sys.modules if name.split(".")[0] == "kernels"]:
        del sys.modules[name]
    scaled = importlib.import_module("kernels.caller").scaled
    return scaled(x), "cached" if scaled.stats.cache_hits else "compiled"


def cache_files(package, pattern):
    paths = sorted((package.parent / "cache").rglob(pattern))
    assert paths
    return paths


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_compiling_leaves_the_garbage_collector_as_it_was(switch, package):
    switch()
    try:
        after_restart()
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()


def test_an_upgrade_of_another_file_is_compiled(package):
    assert [after_restart(), after_restart()] == [(20, "compiled"), (20, "cached")]
    (package / "callee.py").write_text(CALLEE.format(3))
    assert [after_restart(), after_restart()] == [(30, "compiled"), (30, "cached")]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("n_bytes", [0, 60])
def test_a_cut_off_file_costs_one_compilation(pattern, n_bytes, package):
    after_restart()
    for path in cache_files(package, pattern):
        path.write_bytes(path.read_bytes()[:n_bytes])
    assert [after_restart(), after_restart()] == [(20, "compiled"), (20, "cached")]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_file_that_can_be_neither_read_nor_replaced_is_passed_over(pattern, package):
    after_restart()
    for path in cache_files(package, pattern):
        path.unlink()
        path.mkdir()  # This stops even root.
    assert after_restart() == (20, "compiled")


def test_a_full_disk_during_an_upgrade_does_not_revive_the_old_kernel(package, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    after_restart()
    (package / "callee.py").write_text(CALLEE.format(3))
    with monkeypatch.context() as patch:
        patch.setattr("numba.core.caching.IndexDataCacheFile._save_data", full_disk)
        assert after_restart() == (30, "compiled")
    assert after_restart() == (30, "compiled")


def test_code_that_another_process_saved_for_other_types_is_not_run(package):
    after_restart(10)
    after_restart(0.25)
    for_integers, for_floats = cache_files(package, "caller*.nbc")
    shutil.copy(for_integers, for_floats)
    assert after_restart(0.25) == (0.5, "compiled")


def test_without_numbas_compiler_a_kernel_is_imported_and_then_says_what_is_wrong(package, monkeypatch):
    monkeypatch.setattr("numba.core.config.DISABLE_JIT", True)
    with pytest.raises(RuntimeError, match="Unset NUMBA_DISABLE_JIT"):
        after_restart()
