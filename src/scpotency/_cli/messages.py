"""Say things in one line each, and in terms of flags and files instead of Python's."""

import io
import logging
import re
import shlex
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext

import click

from .._utils import InPython, Message, Remedy, message_of
from .lines import printable

logger = logging.getLogger("scpotency.cli")


def worded(problem: object, flags: Mapping[str, str]) -> str:
    """Give the cause of an error, warning or log line, and the remedies that these flags let a user follow."""

    def spelling(name: str, value: object) -> str:
        if value is False:
            return flags[name].replace("--", "--no-", 1)
        return flags[name] if value is None or value is True else f"{flags[name]} {shlex.quote(str(value))}"

    message = message_of(problem)
    sentences = [message.cause]
    for remedy in message.remedies:
        if isinstance(remedy, str) and not isinstance(remedy, InPython):
            sentences.append(remedy)
        elif isinstance(remedy, Remedy) and remedy.options.keys() <= flags.keys():
            sentences.append(remedy.spelled(spelling))
    notes = [worded(note, flags) for note in getattr(problem, "__notes__", []) if isinstance(note, Message)]
    return " ".join(sentences + notes)


def _describe(error: Exception, flags: Mapping[str, str]) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Lower --memory to keep the matrix on disk, or use fewer cells."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, KeyError | ValueError | TypeError | OSError | ImportError):
        return worded(error, flags)
    return f"Unexpected {type(error).__name__}: {error}. --debug shows where."


def _topic(message: Message) -> str | None:
    """Return the "3 of 668 cells" of a warning about empty cells, which each score gives in its own words."""
    options = {name for remedy in message.remedies if isinstance(remedy, Remedy) for name in remedy.options}
    cells = re.match(r"[\d,]+ of [\d,]+ cells", message.cause)
    return cells[0] if cells and "min_detected" in options else None


class Transcript(logging.Handler):
    """Prints what the package logs or warns of, and keeps the warnings for the report."""

    def __init__(self, flags: Mapping[str, str]) -> None:
        super().__init__()
        self.flags = flags
        self.warnings: list[str] = []
        self._said: set[str] = set()  # Several steps may make the same choice.
        self._warned_of: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.msg if isinstance(record.msg, Message) else record.getMessage()
        if record.levelno >= logging.WARNING:
            self.warn(message)
        elif record.name.startswith("scpotency") and not isinstance(record.msg, InPython):
            text = printable(worded(message, self.flags))
            if text not in self._said:
                self._said.add(text)
                click.echo(text, err=True)

    def warn(self, message: object, *_: object) -> None:
        text = worded(message, self.flags)
        topic = _topic(message_of(message)) or text
        if topic not in self._warned_of:
            self._warned_of.add(topic)
            self.warnings.append(text)
            click.echo(f"Warning: {printable(text)}", err=True)

    @contextmanager
    def listening(self) -> Iterator[None]:
        logging.getLogger().addHandler(self)
        try:
            with warnings.catch_warnings():
                for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):  # For programmers.
                    warnings.simplefilter("ignore", category)
                warnings.filterwarnings("ignore", "(Observation|Variable) names are not unique")  # We say it better.
                warnings.showwarning = self.warn  # type: ignore[assignment]
                yield
        finally:
            logging.getLogger().removeHandler(self)


@contextmanager
def unlogged() -> Iterator[None]:
    """Hide the log of steps, and with it the progress bars."""
    before = logging.root.manager.disable
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(before)


@contextmanager
def plain_spoken(*, quiet: bool, debug: bool) -> Iterator[None]:
    """Put the current command's messages in terms of its flags."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name such as "β cell" must not end the run.
        sys.stdout.reconfigure(errors="backslashreplace")
    context = click.get_current_context()
    flags = {str(param.name): param.opts[-1] for param in context.command.params if isinstance(param, click.Option)}
    context.obj = Transcript(flags)
    try:
        with context.obj.listening(), unlogged() if quiet else nullcontext():
            yield
    except Exception as error:
        if debug or isinstance(error, click.ClickException | BrokenPipeError):
            raise
        raise click.ClickException(_describe(error, flags)) from error
