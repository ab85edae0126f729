"""Derive a signature, and find its up and down genes in a data set."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.blocks.set_sums import WeightedGenes
from .._matrix import is_gene
from .._results import stored
from .._utils import logger, warn
from .gene_names import GeneNames

Signature: TypeAlias = AnnData | pd.DataFrame | Mapping[str, Collection[str]] | Collection[str] | None

_KEY = "potency_signature"
_COLUMNS = {"gene": object, "symbol": object, "entrez": np.int64, "sign": np.int8, "t": float, "pvalue_adj": float}


@dataclass(frozen=True)
class MatchedSignature:
    """A signature as one data set sees it."""

    genes: WeightedGenes  # The up set, then the down set.
    sides: tuple[str, ...]  # Those of "up" and "down" for which the signature lists genes, found or not.
    sources: list[str]  # The data set's own record, if the signature came from there.

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(("n_up", "n_down"), np.count_nonzero(self.genes.weights, axis=0).tolist(), strict=True))

    def background(self, t: np.ndarray, names: GeneNames) -> tuple[np.ndarray, np.ndarray]:
        """Return each tested gene's t, as the mean over its columns, and its sign: 0 outside the signature."""
        is_member = self.genes.gene_of_column >= 0
        signs = np.zeros(len(t))
        signs[is_member] = self.genes.weights[self.genes.gene_of_column[is_member]] @ [1, -1]
        # Unrecognised features are a fair background only for a signature that has some.
        is_known = names.entrez >= 0
        is_eligible = is_gene(names.var) & (is_known | (is_member & ~is_known).any())
        columns = pd.DataFrame({"t": t, "sign": signs, "gene": names.identity})[is_eligible].dropna()
        genes = columns.sort_values("sign", key=abs).groupby("gene").agg({"t": "mean", "sign": "last"})
        return genes["t"].to_numpy(), genes["sign"].to_numpy()


def derive_signature(ranking: pd.DataFrame, n_genes: int | None) -> pd.DataFrame:
    """Take the significant up genes and as many down genes, the most significant first."""
    # The statistic breaks ties between p-values too small to tell apart.
    genes = ranking.iloc[np.lexsort((-ranking["t"].abs(), ranking["pvalue"]))]
    up = genes[genes["significant"] & (genes["t"] > 0)][:n_genes]
    down = genes[genes["t"] < 0][: len(up)]
    table = pd.concat([up.assign(sign=np.int8(1)), down.assign(sign=np.int8(-1))], ignore_index=True)
    if table.empty:
        warn(
            "No gene is significantly up in the ranking, so the signature is empty. "
            "Ranking with correction='fdr' or a larger alpha is less strict."
        )
    else:
        sizes = f"The signature has {len(up):,} up and {len(down):,} down genes."
        logger.info("%s Of the down genes, %s are significant.", sizes, down["significant"].sum())
    return table[list(_COLUMNS)]


def stored_signature(adata: AnnData, key: str = _KEY) -> pd.DataFrame:
    """Return a derived signature. An empty one is stored without a table."""
    empty = pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
    return stored(adata, key, "potency_signature").get("table", empty).reset_index(drop=True)


def match_signature(adata: AnnData, signature: Signature, genes: GeneNames) -> MatchedSignature:
    """Find the genes of a signature given in any of the accepted forms."""
    given = adata if signature is None else signature
    listed = stored_signature(given) if isinstance(given, AnnData) else given
    if isinstance(listed, pd.DataFrame):
        if not {"gene", "sign"} <= set(listed.columns) or not listed["sign"].isin([1, -1]).all():
            raise ValueError('A signature table needs the columns "gene" and "sign", with 1 for up and -1 for down.')
        tables = [listed[listed["sign"] == sign] for sign in (1, -1)]
        sides: list[Collection[str]] = [table["gene"].tolist() for table in tables]
        up, down = (_table_columns(table, genes) for table in tables)
    else:
        named: Mapping[str, Collection[str]] = listed if isinstance(listed, Mapping) else {"up": listed}
        if not named or set(named) - {"up", "down"}:
            raise ValueError(f'A signature has the keys "up" and "down", or one of them, and not {list(named)}.')
        sides = [named.get(side, ()) for side in ("up", "down")]
        up, down = map(genes.columns, sides)

    found = opposed(up[~genes.is_left_out[up]], down[~genes.is_left_out[down]], genes.identity)
    n_listed = sum(len(side) for side in sides if not isinstance(side, str))
    if 0 < len(found.weights) < n_listed / 2:
        warn(f"The data have only {len(found.weights):,} of the signature's {n_listed:,} genes.")
    listed_sides = tuple(name for name, side in zip(("up", "down"), sides, strict=True) if len(side))
    return MatchedSignature(found, listed_sides, [_KEY] if given is adata else [])


def opposed(up: np.ndarray, down: np.ndarray, identity: np.ndarray) -> WeightedGenes:
    """Return two sets of columns as genes, less the genes that are in both."""
    both = np.intersect1d(identity[up], identity[down])
    return WeightedGenes.of_sets([side[~np.isin(identity[side], both)] for side in (up, down)], identity)


def _table_columns(side: pd.DataFrame, genes: GeneNames) -> np.ndarray:
    """Match by name where the data have the same gene under it, which keeps paralogues apart; else by human gene."""
    if "entrez" not in side:
        return genes.columns(side["gene"])
    ours = genes.table().reset_index(names="column")
    pairs = side[["gene", "entrez"]].astype({"gene": str}).merge(ours, on="gene", suffixes=("_wanted", ""))
    is_unknown = (pairs[["entrez", "entrez_wanted"]] < 0).any(axis=1)
    by_name = pairs[(pairs["entrez"] == pairs["entrez_wanted"]) | is_unknown]
    others = side["entrez"][~side["gene"].isin(by_name["gene"]) & (side["entrez"] >= 0)]
    return np.union1d(by_name["column"].to_numpy(np.intp), np.flatnonzero(np.isin(genes.entrez, others)))
