"""`scpotency demo`."""

from functools import partial
from pathlib import Path

import click

from .. import datasets, pl, tl
from .._io.write_h5ad import write_h5ad
from .._utils import in_memory
from .figures import saved
from .outputs import Outputs
from .summary import as_lines, by_group


def demo(output: Path) -> None:
    """Score the embedded mouse intestine cells, and draw their landscape."""
    output.mkdir(parents=True, exist_ok=True)
    data, picture = output / "intestine.h5ad", output / "landscape.png"
    with Outputs([data, picture], existing="number") as outputs:
        adata = datasets.intestine()
        click.echo(f"{adata.n_obs} mouse intestine cells, from the crypt to the villus tip, V6 (Moor et al. 2018).")
        tl.potency(adata)
        tl.potency_states(adata)
        table = by_group(in_memory(adata.obs), "potency", adata.obs["label"])
        click.echo(f"\n{as_lines(table, groupby='zone', score='potency')}\n")
        outputs.write(data, partial(write_h5ad, adata))
        outputs.write(picture, lambda path: path.write_bytes(saved(pl.potency_landscape, adata, form="png", dpi=200)))
        outputs.publish()
