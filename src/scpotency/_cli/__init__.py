"""The command line. It analyses through the public API alone."""

import sys
from collections.abc import Sequence

import click

from .commands import COMMANDS
from .lines import report_error

__all__ = ["main"]


@click.group(commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="scpotency")
def cli() -> None:
    """Cell potency without marker genes, and Entropy Sorting."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A failure is one line, with status 2 for wrong usage and otherwise 1."""
    try:
        cli.main(arguments, prog_name="scpotency", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        report_error(error.format_message())
        sys.exit(error.exit_code)
