"""The text of errors and warnings, with its cause and remedies as data, so that each interface can word them."""

from collections.abc import Callable, Mapping
from string import Formatter
from typing import Self

Spelling = Callable[[str, object], str]  # From an option's name and suggested value, or None, to its text.


class Remedy:
    """A sentence about options, which stand in braces: `Remedy("Pass {layer} or {use_raw}.", use_raw=True)`.

    The sentence is a template, so users' text belongs in the cause or in the values.
    """

    def __init__(self, template: str, /, **values: object) -> None:
        self.template = template
        names = (name for _, name, _, _ in Formatter().parse(template) if name)
        self.options: Mapping[str, object] = {name: values.get(name) for name in names}

    def spelled(self, spelling: Spelling) -> str:
        """Return the sentence with an interface's own names for the options."""
        return self.template.format_map({name: spelling(name, value) for name, value in self.options.items()})

    def __str__(self) -> str:
        return self.spelled(lambda name, value: f"{name}={'' if value is None else repr(value)}")


class OnCommandLine(Remedy):
    """A remedy about options that only the command line has."""


class InPython(str):
    """A remedy, or a log line, that is for Python users alone."""


class Message(str):
    """Text for any exception, warning or log line. The cause, and remedies in plain text, suit every interface."""

    cause: str
    remedies: tuple[str | Remedy, ...]

    def __new__(cls, cause: str, *remedies: str | Remedy) -> Self:
        """Join the sentences as a Python user reads them."""
        in_python = [str(remedy) for remedy in remedies if not isinstance(remedy, OnCommandLine)]
        message = super().__new__(cls, " ".join([cause, *in_python]))
        message.cause = cause
        message.remedies = remedies
        return message


def message_of(problem: object) -> Message:
    """Return what an exception, a warning or a text says. Plain text is all cause."""
    text = problem.args[0] if isinstance(problem, BaseException) and len(problem.args) == 1 else problem
    return text if isinstance(text, Message) else Message(str(text))
