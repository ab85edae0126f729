"""Temporary folders that go away however the program ends, and HDF5 files that survive a full disk."""

import io
import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

import h5py

from .._utils import logger

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_folders: set[Path] = set()
_descriptors: set[int] = set()  # Of the HDF5 files that are open.
_reporters: list[Callable[[str], None]] = [logger.error]  # The last one says why the program ends.


@contextmanager
def _handling_signals(handler: Any) -> Iterator[None]:
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]  # nohup ignores one.
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


@contextmanager
def cleaning_up_on_signals(report: Callable[[str], None]) -> Iterator[None]:
    """End at once on Ctrl-C or a kill. An exception would not do: numba's and HDF5's callbacks swallow it."""
    _reporters.append(report)
    try:
        with _handling_signals(_stop):
            yield
    finally:
        _reporters.pop()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put signals off until the end of the block."""
    received: list[int] = []
    try:
        with _handling_signals(lambda number, _: received.append(number)):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


@contextmanager
def temporary_folder(parent: Path) -> Iterator[Path]:
    """Make a hidden folder in `parent`."""
    with uninterrupted():
        folder = Path(tempfile.mkdtemp(prefix=".scpotency-", dir=parent))
        _folders.add(folder)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _folders.discard(folder)


@contextmanager
def new_hdf5(path: Path) -> Iterator[h5py.File]:
    """Create an HDF5 file in a temporary folder. Writing through Python lets signals in during a long copy."""
    with _DiskFile(path, "w+") as raw, _released_on_exit(raw.fileno()), h5py.File(raw, "w") as file:
        yield file


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    """Open an HDF5 file for reading, which may be in a temporary folder."""
    # HDF5 compresses again the chunks in its cache when it copies a matrix, and version 2 made that cache larger.
    with h5py.File(path, "r", driver="sec2", rdcc_nbytes=2**20) as file, _released_on_exit(file.id.get_vfd_handle()):
        yield file


@contextmanager
def _released_on_exit(descriptor: int) -> Iterator[None]:
    _descriptors.add(descriptor)
    try:
        yield
    finally:
        _descriptors.discard(descriptor)


def cannot_write(folder: Path, error: OSError) -> str:
    """Name the user's folder, and not our temporary file."""
    return f"Cannot write to {folder}: {error.strerror or error}. Make room there, or choose another folder."


@contextmanager
def naming_full_disk(folder: Path) -> Iterator[None]:
    """Word the system's errors in writing to a folder."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, cannot_write(folder, error)) from error


class _DiskFile(io.FileIO):
    """Ends the program when a write fails, as HDF5 cannot close its file after that and may crash."""

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest:  # h5py does not notice a short write.
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._give_up(error)
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> NoReturn:
        _abandon(cannot_write(Path(str(self.name)).parents[1], error))
        os._exit(1)


def _abandon(reason: str) -> None:
    # Windows and NFS keep a folder while a file in it is open. HDF5 cannot close one amid a call, but the system can.
    with suppress(OSError), open(os.devnull, "rb+") as nothing:
        for descriptor in list(_descriptors):
            os.dup2(nothing.fileno(), descriptor)
    for folder in list(_folders):
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError, RuntimeError):  # The terminal may be gone, or in the middle of another line.
        _reporters[-1](reason)


def _stop(number: int, _: object) -> None:
    _abandon(f"Stopped by {signal.Signals(number).name}.")
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)  # So that a shell's loop stops too.
    os._exit(128 + number)  # The first process of a container outlives its own signal.
