"""Gene-set enrichment of a stored gene ranking."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.stats.gene_set_tests import fisher_enrichment, rank_enrichment, rank_weights
from .._core.stats.pvalues import adjust_pvalues, simes
from .._genes import RANKINGS, GeneSets, one_ranking, ranks_of_sets, top_genes
from .._results import store, stored
from .._utils import Seed, check_between, check_choice, check_counts, logger, warn


def enrichment(
    adata: AnnData,
    *,
    key: str = "rank_genes_potency",
    within: Hashable | None = None,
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
    """Find the gene sets that are enriched in a ranking of genes.

    The background is the genes that were tested. Co-expressed genes reach the top of a ranking together, also by
    chance. So with `n_genes` or `method="rank"`, a set is significant only if some of its own genes change too.

    Parameters
    ----------
    adata
        Holds the ranking. The expression matrix is not read.
    key
        The result of :func:`~scpotency.tl.rank_genes_potency` or :func:`~scpotency.tl.rank_genes_entropy`.
    {level}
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
    {n_jobs}
    {copy}

    {returns_record}

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> scp.tl.enrichment(adata, gene_sets="hallmark")
    >>> scp.get.enrichment(adata)["gene_set"][0]
    'HALLMARK_MYC_TARGETS_V1'
    """
    check_choice("method", method, ("fisher", "rank"))
    check_choice("direction", direction, ("up", "down"))
    check_between("weight", weight, 0, 10, allow_low=True, allow_high=True)
    check_counts(n_genes=n_genes, n_draws=n_draws, min_size=min_size)
    ranking = stored(adata, key, *RANKINGS)
    by_t = one_ranking(ranking, within).sort_values("t", ascending=False, kind="stable", ignore_index=True)
    every_set = ranks_of_sets(by_t, gene_sets, ranking["params"]["organism"])
    tested = by_t.dropna(subset="t")  # The others come last, so these keep their positions.
    sets = {name: ranks[ranks < len(tested)] for name, ranks in every_set.items()}
    sets = {name: ranks for name, ranks in sets.items() if min_size <= len(ranks) < len(tested)}
    params = {"key": key, "method": method, "min_size": min_size, "n_background": len(tested)}
    params["within"] = None if within is None else str(within)
    if not sets:
        warn(f"No gene set has {min_size} or more of the {len(tested):,} genes tested in {key!r}.")
        return store(adata, key_added, "enrichment", params, sources=[key], copy=copy)

    members = list(sets.values())
    results: dict[str, Any] = {}
    if method == "fisher":
        chosen = top_genes(tested, direction, n_genes)
        params |= {"direction": direction, "n_genes": int(chosen.sum())}
        statistics, drivers = fisher_enrichment(members, chosen)
    else:
        params |= {"weight": weight, "n_draws": n_draws}
        weights = rank_weights(tested["t"].to_numpy(), weight)
        statistics, drivers = rank_enrichment(members, weights, n_draws, np.random.default_rng(rng), n_jobs)
        set_names = pd.Categorical(list(sets)).repeat(statistics["size"])
        ranks = pd.DataFrame({"gene_set": set_names, "rank": np.concatenate(members, dtype=np.int32)})
        results = {"ranks": ranks, "weights": weights}
    statistics["pvalue_genes"] = statistics["pvalue"]
    if method == "rank" or n_genes is not None:
        of_genes = tested["pvalue"].to_numpy()
        statistics["pvalue"] = np.maximum(statistics["pvalue"], [simes(of_genes[ranks]) for ranks in members])
    symbols = tested["symbol"].to_numpy(dtype=object)
    table = pd.DataFrame({"gene_set": list(sets), **statistics, "pvalue_adj": adjust_pvalues(statistics["pvalue"])})
    table["genes"] = [", ".join(symbols[genes]) for genes in drivers]
    strength = table["odds_ratio" if method == "fisher" else "normalised_score"].abs()
    results["table"] = table.iloc[np.lexsort((-strength, table["pvalue"]))].reset_index(drop=True)
    logger.info("%d of %d gene sets are enriched at an FDR of 0.05.", (table["pvalue_adj"] < 0.05).sum(), len(sets))
    return store(adata, key_added, "enrichment", params, results, sources=[key], copy=copy)
