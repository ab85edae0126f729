"""Lines that are safe to print."""

import click


def printable(text: str) -> str:
    """Keep names from breaking the line or steering the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def report_error(text: str) -> None:
    click.echo(f"Error: {printable(' '.join(text.split()))}", err=True)
