"""Gene-set enrichment of a stored gene ranking."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import stats

from .._core.stats.random_sets import enrichment_score, random_enrichment
from .._genes.gene_sets import GeneSets, match_gene_sets
from .._genes.options import GeneOptions
from .._results.old import record
from .._results.writing import writable
from .._utils.checks import check_counts
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn
from .._utils.seeds import Seed
from ..datasets._gene_sets import entrez_sets
from ..datasets._organisms import ORGANISMS
from ._gene_ranking import adjust, stored_ranking

__all__ = ["enrichment"]

_LEAST_WEIGHT = 1e-12  # A set whose statistics are all zero still has a running sum.


@shared_parameters
def enrichment(
    adata: AnnData,
    *,
    key: str = "rank_genes_potency",
    gene_sets: GeneSets | Sequence[GeneSets] = ("hallmark", "stemness"),
    method: Literal["fisher", "rank"] = "fisher",
    direction: Literal["up", "down"] = "up",
    n_genes: int | None = None,
    weight: float = 1,
    n_draws: int = 10_000,
    min_size: int = 5,
    rng: Seed = 0,
    key_added: str = "enrichment",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the gene sets that a gene ranking is rich in.

    The background is the genes that were tested. Both methods take genes to be independent, so p-values are
    optimistic for sets of co-expressed genes.

    Parameters
    ----------
    adata
        Holds the ranking. The expression matrix is not read.
    key
        The result of :func:`~scpotency.tl.rank_genes_potency` or :func:`~scpotency.tl.rank_genes_entropy`.
    gene_sets
        The name of embedded sets (see :func:`scpotency.datasets.gene_sets`), a GMT file, a mapping from names to
        genes, or a list of these.
    method
        `"fisher"` is Fisher's one-sided exact test of the top genes. `"rank"` is the running sum of Subramanian
        et al. (2005) over all genes, against random sets of the same size; it finds both directions.
    direction
        For `"fisher"`, the end of the ranking to take.
    n_genes
        For `"fisher"`, how many genes to take. By default the significant ones; the 2017 paper takes 500 to 1,000.
    weight
        For `"rank"`, the power of the absolute t by which a gene raises the running sum. 0 uses ranks alone.
    n_draws
        For `"rank"`, the number of random sets.
    min_size
        Leave out sets with fewer tested genes.
    rng
        Seed or generator for the random sets.
    {key_added}
    n_jobs
        Threads; by default all cores.
    copy
        Write to a copy of `adata` and return it.

    Returns
    -------
    Writes `uns[key_added]`, whose table :func:`scpotency.get.enrichment` returns.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> scp.tl.enrichment(adata, gene_sets="hallmark")
    >>> scp.get.enrichment(adata)["gene_set"][0]
    'HALLMARK_MYC_TARGETS_V1'
    """
    if method not in ("fisher", "rank") or direction not in ("up", "down"):
        raise ValueError(f"Got {method=} and {direction=}. Choose 'fisher' or 'rank', and 'up' or 'down'.")
    if not 0 <= weight <= 10:
        raise ValueError(f"weight is {weight!r}. Give a power from 0 to 10; 1 is usual.")
    check_counts(n_genes=n_genes, n_draws=n_draws, min_size=min_size)
    ranking = stored_ranking(adata, key)
    every_set = _members(ranking["table"], gene_sets, ranking["params"]["organism"])
    genes = ranking["table"].dropna(subset="t")  # They come last, so the others keep their positions.
    sets = {name: ranks[ranks < len(genes)] for name, ranks in every_set.items()}
    sets = {name: ranks for name, ranks in sets.items() if min_size <= len(ranks) < len(genes)}

    params = {"key": key, "method": method, "min_size": min_size, "n_background": len(genes)}
    results: dict[str, Any] = {}
    if not sets:
        warn(f"No gene set has {min_size} or more of the {len(genes):,} genes tested in {key!r}.")
    else:
        t = genes["t"].to_numpy()
        if method == "fisher":
            chosen = _top_genes(genes, direction, n_genes)
            params |= {"direction": direction, "n_genes": int(chosen.sum())}
            table, found = _fisher(sets, chosen)
        else:
            params |= {"weight": weight, "n_draws": n_draws}
            weights = np.maximum(np.abs(t) ** weight, _LEAST_WEIGHT)
            table, found = _by_rank(sets, weights, n_draws, np.random.default_rng(rng), n_jobs)
            ranks = pd.DataFrame({"gene_set": pd.Categorical(list(sets)), "rank": list(sets.values())}).explode("rank")
            results = {"ranks": ranks.astype({"rank": np.int32}).reset_index(drop=True), "weights": weights}
        symbols = genes["symbol"].to_numpy(dtype=object)
        table = table.assign(
            pvalue_adj=adjust(table["pvalue"].to_numpy(), "fdr"), genes=[", ".join(symbols[some]) for some in found]
        )
        strength = table["odds_ratio" if method == "fisher" else "normalised_score"].abs()
        results["table"] = table.iloc[np.lexsort((-strength, table["pvalue"]))].reset_index(drop=True)
        logger.info("%d of %d gene sets are enriched at an FDR of 0.05.", (table["pvalue_adj"] < 0.05).sum(), len(sets))
    adata = writable(adata, copy=copy)
    adata.uns[key_added] = record(params, **results)
    return adata if copy else None


def _members(table: pd.DataFrame, gene_sets: Any, organism: str) -> dict[str, np.ndarray]:
    """Return each set's rows of the table, which carries all that is known of its genes."""
    entrez = table["entrez"].to_numpy()
    var = pd.DataFrame({"symbol": table["symbol"].to_numpy()}, index=table["gene"].to_numpy())
    options: dict[str, Any] = {"organism": organism} if organism in ORGANISMS else {}
    if not options and (entrez >= 0).any():
        options["orthologs"] = pd.Series(entrez, index=var.index)[entrez >= 0]
    members: dict[str, np.ndarray] = {}
    for source in gene_sets if isinstance(gene_sets, list | tuple) else [gene_sets]:
        if isinstance(source, str) and (embedded := entrez_sets(source)):
            found: Mapping[str, np.ndarray] = {
                name: np.flatnonzero(np.isin(entrez, ids)) for name, ids in embedded.items()
            }
        else:
            found = match_gene_sets(var, source, GeneOptions(**options))
        if clashes := [name for name in found if not np.array_equal(found[name], members.get(name, found[name]))]:
            raise ValueError(f"Two different gene sets are named {clashes[0]!r}. Rename one, or test them apart.")
        members |= found
    if not any(map(len, members.values())):
        raise ValueError(
            f"The gene sets have none of the ranked genes ({', '.join(map(repr, var.index[:3]))}, ...). Give sets in "
            "these identifiers, or rank the genes again with gene_symbols=, organism= or orthologs=."
        )
    return members


def _top_genes(genes: pd.DataFrame, direction: str, n_genes: int | None) -> np.ndarray:
    t = genes["t"].to_numpy()
    place = np.arange(len(t))
    on_side, place = (t > 0, place) if direction == "up" else (t < 0, place[::-1])
    chosen = on_side & (genes["significant"].to_numpy() if n_genes is None else place < n_genes)
    if not chosen.any():
        warn(
            f"No gene is {'significantly ' * (n_genes is None)}{direction}, so no set is enriched. "
            "Pass n_genes= to take the top genes anyway, or method='rank'."
        )
    return chosen


def _fisher(sets: Mapping[str, np.ndarray], chosen: np.ndarray) -> tuple[pd.DataFrame, list[np.ndarray]]:
    found = [ranks[chosen[ranks]] for ranks in sets.values()]
    size, overlap = (np.array([len(ranks) for ranks in each]) for each in (sets.values(), found))
    total, n_chosen = len(chosen), chosen.sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = overlap * (total - size - n_chosen + overlap) / ((size - overlap) * (n_chosen - overlap))
    columns = {"gene_set": list(sets), "size": size, "overlap": overlap, "expected": size * n_chosen / total}
    pvalue = stats.hypergeom.sf(overlap - 1, total, size, n_chosen)
    return pd.DataFrame({**columns, "odds_ratio": odds, "pvalue": pvalue}), found


def _by_rank(
    sets: Mapping[str, np.ndarray], weights: np.ndarray, n_draws: int, rng: np.random.Generator, n_jobs: int | None
) -> tuple[pd.DataFrame, list[np.ndarray]]:
    sizes = np.unique([len(ranks) for ranks in sets.values()])
    nulls = dict(zip(sizes, random_enrichment(weights, sizes, n_draws, rng, n_jobs).T, strict=True))
    rows, leading = [], []
    for name, ranks in sets.items():
        score, peak = enrichment_score(weights, ranks.astype(np.int32))
        null = nulls[len(ranks)] * np.sign(score)
        # Where most genes lean one way, no random set may score on the other side.
        typical = np.abs(null[null > 0] if (null > 0).any() else null).mean()
        pvalue = min(1, 2 * (1 + (null >= abs(score)).sum()) / (1 + n_draws))
        rows.append((name, len(ranks), score, score / typical, pvalue))
        leading.append(ranks[: peak + 1] if score > 0 else ranks[peak:][::-1])
    return pd.DataFrame(rows, columns=["gene_set", "size", "score", "normalised_score", "pvalue"]), leading
