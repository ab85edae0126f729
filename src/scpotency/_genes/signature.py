"""Find a signature's up and down genes in a data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.blocks.set_sums import WeightedGenes
from .._results.old import stored
from .._utils.log import warn
from .gene_names import GeneNames

SIGNATURE_COLUMNS = {
    "gene": object,
    "symbol": object,
    "entrez": np.int64,
    "sign": np.int8,
    "t": float,
    "pvalue_adj": float,
}


@dataclass(frozen=True)
class MatchedSignature:
    """A signature as one data set sees it."""

    genes: WeightedGenes  # The up set, then the down set.
    sides: tuple[str, ...]  # Those of "up" and "down" for which the signature lists genes, found or not.

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(("n_up", "n_down"), np.count_nonzero(self.genes.weights, axis=0).tolist(), strict=True))


def stored_signature(adata: AnnData, key: str = "potency_signature") -> pd.DataFrame:
    """Return a derived signature. An empty one is stored without a table."""
    empty = pd.DataFrame(columns=list(SIGNATURE_COLUMNS)).astype(SIGNATURE_COLUMNS)
    return stored(adata, key, made_by="tl.potency_signature").get("table", empty).copy()


def match_signature(adata: AnnData, signature: Any, genes: GeneNames) -> MatchedSignature:
    """Find the genes of a signature given in any of the accepted forms."""
    if signature is None or isinstance(signature, AnnData):
        signature = stored_signature(adata if signature is None else signature)
    if isinstance(signature, pd.DataFrame):
        if not {"gene", "sign"} <= set(signature.columns) or not signature["sign"].isin([1, -1]).all():
            raise ValueError('A signature table needs the columns "gene" and "sign", with 1 for up and -1 for down.')
        sides = [signature[signature["sign"] == sign] for sign in (1, -1)]
        columns = [_derived_columns(side, genes) if "entrez" in side else genes.columns(side["gene"]) for side in sides]
    else:
        named = signature if isinstance(signature, Mapping) else {"up": signature}
        if not named or set(named) - {"up", "down"}:
            raise ValueError(f'A signature has the keys "up" and "down", or one of them, and not {list(named)}.')
        sides = [named.get(side, ()) for side in ("up", "down")]
        columns = [genes.columns(side) for side in sides]
    listed = tuple(name for name, side in zip(("up", "down"), sides, strict=True) if len(side))
    matched = MatchedSignature(opposed(columns[0], columns[1], genes.identity), listed)
    asked = sum(len(side) for side in sides if not isinstance(side, str))
    if 0 < (found := len(matched.genes.weights)) < asked / 2:
        warn(f"The data have only {found:,} of the signature's {asked:,} genes.")
    return matched


def opposed(up: np.ndarray, down: np.ndarray, identity: np.ndarray) -> WeightedGenes:
    """Return two sets of columns as genes, less the genes that are in both."""
    both = np.intersect1d(identity[up], identity[down])
    return WeightedGenes.of_sets([side[~np.isin(identity[side], both)] for side in (up, down)], identity)


def _derived_columns(side: pd.DataFrame, genes: GeneNames) -> np.ndarray:
    """Match by name where the data have the same gene under it, which keeps paralogues apart; else by human gene."""
    ours = genes.table().reset_index(names="column")
    pairs = side[["gene", "entrez"]].astype({"gene": str}).merge(ours, on="gene", suffixes=("_wanted", ""))
    ids = pairs[["entrez", "entrez_wanted"]]
    named = pairs[(pairs["entrez"] == pairs["entrez_wanted"]) | (ids < 0).any(axis=1)]
    others = side["entrez"][~side["gene"].isin(named["gene"]) & (side["entrez"] >= 0)]
    return np.union1d(named["column"].to_numpy(np.intp), np.flatnonzero(np.isin(genes.entrez, others)))
