"""Output files that appear together and whole, or not at all."""

import filecmp
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import count, product
from pathlib import Path
from typing import Literal

import click

from .._io.temporary import naming_full_disk, temporary_folder, uninterrupted


class Outputs(ExitStack):
    """Checks the destinations before any work, and holds the files beside them until `publish`."""

    def __init__(
        self,
        paths: Iterable[Path | None],
        *,
        existing: Literal["refuse", "replace", "number"],
        inputs: Iterable[Path] = (),
    ) -> None:
        super().__init__()
        self._existing = existing
        self._staged: dict[Path, Path] = {}
        self._paths = [path for path in paths if path is not None]
        for number, path in enumerate(self._paths):
            self._check(path)
            if any(_is_within(path, other) for other in self._paths[:number]):
                raise ValueError(f"{path} is named for two outputs. Give each its own file.")
        self.spare(inputs)

    def __enter__(self) -> "Outputs":
        with ExitStack() as stack:
            for path in self._paths:
                try:
                    self._staged[path] = stack.enter_context(temporary_folder(path.resolve().parent)) / path.name
                    self._staged[path].touch()  # The disk may not allow the name.
                except OSError as error:
                    raise OSError(f"Cannot write to {path.parent}: {error.strerror}. Choose another folder.") from error
            self.push(stack.pop_all())
        return self

    def spare(self, inputs: Iterable[Path]) -> None:
        """Refuse to write over these files, or into these folders."""
        for source, path in product(inputs, self._paths):
            if _is_within(path, source):
                raise ValueError(f"{path} is an input, or part of one, and inputs are never changed. Name another.")

    def scratch_folder(self) -> Path:
        """Return a folder for large working files. It is on the output's disk, as the system's may be memory."""
        return self.enter_context(temporary_folder(self._paths[0].resolve().parent))

    def write(self, path: Path, writer: Callable[[Path], object]) -> None:
        """Let `writer` make the file that will become `path`."""
        with naming_full_disk(path.parent):
            writer(self._staged[path])
            with self._staged[path].open("rb+") as file:
                os.fsync(file.fileno())  # A network disk may only now turn out to be full.

    def publish(self, summary: str = "") -> None:
        """Move the files into place. Only then print a summary and their names, as nobody may be reading any more."""
        for path in self._paths:
            self._check(path)  # Much time may have passed.
        places = {staged: self._place(path, staged) for path, staged in self._staged.items()}
        with uninterrupted():
            for staged, place in places.items():
                staged.replace(place.resolve())
        if summary:
            click.echo(summary)
        click.echo(f"Wrote {', '.join(map(str, places.values()))}")

    def _check(self, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is a folder or a device. Name a file.")
        if path.exists() and self._existing == "refuse":
            raise FileExistsError(f"{path} exists. Pass --force to replace it, or name another file.")

    def _place(self, path: Path, staged: Path) -> Path:
        if self._existing != "number":
            return path
        names = (path if number == 1 else path.with_stem(f"{path.stem}-{number}") for number in count(1))
        return next(name for name in names if not name.exists() or filecmp.cmp(name, staged, shallow=False))


def _is_within(path: Path, other: Path) -> bool:
    return path.resolve().is_relative_to(other.resolve()) or (path.exists() and other.exists() and path.samefile(other))
