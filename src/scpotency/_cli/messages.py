"""Say things in one line each, and in terms of flags and files instead of Python's."""

import logging
import re
import shlex
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import wraps
from typing import Any

import click

from .._utils.messages import InPython, Message, Remedy, message_of

logger = logging.getLogger("scpotency.cli")

# Remedies that only exist in Python, and what to do here instead.
_PHRASES = {
    r"Load it with adata\.to_memory\(\).*": "Raise --memory above that.",
    r"sc\.pp\.filter_cells removes": "With 10x input, --min-detected removes",
    r"(?: \(|\. )scp\.pp\.map_genes shows what matched\)?": "",
    r"or scp\.tl\.signalling_entropy,": "or --score signalling_entropy,",
    r",? or pass a DataFrame| correction='fdr' is less strict\.": "",
    r'(?<= )"(log1p|log2|log10)"': r"\1",
    r"^adata(?= )": "The input",
    r"Compute it first, or choose": "Add it with --metadata, or choose",
    r"\badata\.obs\[('[^']*')\]": r"the column \1",
    r"\badata\.obs\b": "the cell annotations",
    r"\badata\.var\b": "the gene annotations",
    r"\badata\.(?=X|raw|obsm|obsp|uns|layers)": "",
    r"(?<![\w/.'-])adata(?![\w/.'-])": "the input",
    r"\buse_raw=False": "--no-use-raw",
    r"run sc\.pp\.scrublet first, or pass": "pass",
    r" in tl\.": " in Python's scp.tl.",
}
_BETWEEN_STEPS = "Reusing adata.obs"  # A step finds the score that this same run computed.
_ARGUMENT = re.compile(r"""(?<![\w/'"=-])([a-z_]+)(?:=(?:(True)|(["'])(.*?)\3|(\d[\d.]*(?<!\.)))?|(?<=[a-z]))""")


def in_flags(text: str, flags: Mapping[str, str]) -> str:
    """Turn `min_genes=3` into `--min-genes 3`, for the arguments that `flags` names."""

    def flag(match: re.Match[str]) -> str:
        name, value = match[1], match[4] or match[5]
        is_argument = "=" in match[0] or ("_" in name and not re.match(r"""[\w/'"-]|\.\w""", text[match.end() :]))
        return match[0] if name not in flags or not is_argument else f"{flags[name]} {value or ''}".rstrip()

    if "use_raw" not in flags:
        text = text.replace(" or use_raw=True", "")
    for phrase, replacement in _PHRASES.items():
        text = re.sub(phrase, replacement, text)
    return _ARGUMENT.sub(flag, text)


def worded(problem: object, flags: Mapping[str, str]) -> str:
    """Give the cause, and the remedies that can be followed with these flags."""

    def spelling(name: str, value: object) -> str:
        if value is False:
            return flags[name].replace("--", "--no-", 1)
        return flags[name] if value is None or value is True else f"{flags[name]} {shlex.quote(str(value))}"

    message = message_of(problem)
    sentences = [message.cause if message.remedies else in_flags(message.cause, flags)]
    for remedy in message.remedies:
        if isinstance(remedy, Remedy):
            if remedy.options.keys() <= flags.keys():
                sentences.append(remedy.spelled(spelling))
        elif not isinstance(remedy, InPython):
            sentences.append(remedy)
    return " ".join(sentences)


def printable(text: str) -> str:
    """Keep names from breaking the line or steering the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def describe(error: BaseException) -> str:
    """Name the cause."""
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, MemoryError):
        return "Out of memory. Lower --memory to keep the matrix on disk, or use fewer cells."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, KeyError | ValueError | TypeError | OSError | ImportError):
        return message_of(error)
    return f"Unexpected {type(error).__name__}: {error}. --debug shows where."


def report_error(text: str) -> None:
    """Print the one line that a failure ends with."""
    click.echo(f"Error: {printable(' '.join(text.split()))}", err=True)


class Transcript(logging.Handler):
    """Prints what the package logs or warns of, and keeps the warnings for the report."""

    def __init__(self, flags: Mapping[str, str]) -> None:
        super().__init__()
        self.flags = flags
        self.warnings: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        message = record.msg if isinstance(record.msg, Message) else record.getMessage()
        if record.levelno >= logging.WARNING:
            self.warn(message)
        elif record.name.startswith("scpotency") and not str(record.msg).startswith(_BETWEEN_STEPS):
            click.echo(printable(worded(message, self.flags)), err=True)

    def warn(self, message: object, *_: object) -> None:
        text = worded(message, self.flags)
        if text not in self.warnings:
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


def plain_spoken(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--quiet` and `--debug`, and put its messages in terms of its flags."""

    @click.option("-q", "--quiet", is_flag=True, help="Leave out the log of steps.")
    @click.option("--debug", is_flag=True, help="Show the traceback of an error.")
    @wraps(command)
    def spoken(*, quiet: bool, debug: bool, **options: Any) -> None:
        context = click.get_current_context()
        flags = {str(param.name): param.opts[-1] for param in context.command.params if isinstance(param, click.Option)}
        context.obj = Transcript(flags)
        try:
            with context.obj.listening(), unlogged() if quiet else nullcontext():
                command(**options)
        except Exception as error:
            if debug or isinstance(error, click.ClickException | BrokenPipeError):
                raise
            raise click.ClickException(worded(describe(error), flags)) from error

    return spoken
