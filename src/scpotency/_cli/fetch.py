"""`scpotency fetch`."""

import click

from .. import datasets
from .messages import plain_spoken


@click.command()
@click.argument("names", nargs=-1)
@plain_spoken
def fetch(names: tuple[str, ...]) -> None:
    """Fill the cache for machines that are offline.

    NAMES are any of pc2012, pc2016, esc_chu, breast_potency and pbmc_sorted; by default all. The cache is the folder
    in SCPOTENCY_DATA_DIR, or else your user's cache folder. Copy it to the other machine and point the variable at it.
    """
    paths = datasets.fetch(names or None)
    click.echo("\n".join(map(str, paths)) or "Nothing to fetch: that comes with the package.")
