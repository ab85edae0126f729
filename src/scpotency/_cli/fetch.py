"""`scpotency fetch`."""

import click

from .. import datasets


def fetch(names: tuple[str, ...]) -> None:
    """Fill the cache for machines that are offline."""
    paths = datasets.fetch(names or None)
    click.echo("\n".join(map(str, paths)) or "Nothing to fetch: that comes with the package.")
