"""Tables of ranked genes: what is significant in them, and where gene sets lie in them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._core.stats.pvalues import Correction, adjust_pvalues
from .._utils import Message, Remedy, logger, warn
from ..datasets._gene_sets import entrez_sets
from ..datasets._organisms import ORGANISMS
from .gene_sets import GeneSets, match_gene_sets
from .options import GeneOptions

RANKINGS = ("rank_genes_potency", "rank_genes_entropy")  # The kinds of result that hold such a table.


def ranked(table: pd.DataFrame, *, correction: Correction, alpha: float, untestable: str) -> pd.DataFrame:
    """Call significance, flag transcription factors and sort by t. `untestable` says why no gene could be tested."""
    (factors,) = entrez_sets("transcription_factors").values()
    adjusted = adjust_pvalues(table["pvalue"].to_numpy(), correction)
    is_factor = np.isin(table["entrez"], factors)
    table = table.assign(pvalue_adj=adjusted, significant=adjusted < alpha, transcription_factor=is_factor)
    if (table["entrez"] < 0).all():
        remedy = Remedy(
            "Pass {gene_symbols}, {organism} or {orthologs} if you need the flag or the embedded gene sets."
        )
        warn(Message("No gene was recognised, so none is flagged as a transcription factor.", remedy))

    n_tested = table["t"].count()
    found = table["t"][table["significant"]]
    if not n_tested:
        warn(f"No gene could be tested: {untestable}.")
    elif found.empty:
        remedies = [Remedy("{correction} is less strict.", correction="fdr")] if correction == "bonferroni" else []
        warn(Message(f"None of the {n_tested:,} genes tested is significant at {alpha:g}.", *remedies))
    else:
        logger.info("Of %d genes tested, %d are up and %d down.", n_tested, (found > 0).sum(), (found < 0).sum())
    return table.sort_values("t", ascending=False, kind="stable", ignore_index=True)


def top_genes(tested: pd.DataFrame, direction: str, n_genes: int | None) -> np.ndarray:
    """Mask the significant genes at one end of a ranking, or else its first `n_genes`."""
    t = tested["t"].to_numpy()
    on_side = t > 0 if direction == "up" else t < 0
    place = np.arange(len(t)) if direction == "up" else np.arange(len(t))[::-1]
    chosen = on_side & (tested["significant"].to_numpy() if n_genes is None else place < n_genes)
    if not chosen.any():
        how = f"significantly {direction}" if n_genes is None else direction
        warn(f"No gene is {how}, so no set is enriched. Pass n_genes= to take the top genes anyway, or method='rank'.")
    return chosen


def ranks_of_sets(
    table: pd.DataFrame, gene_sets: GeneSets | Sequence[GeneSets], organism: str
) -> dict[str, np.ndarray]:
    """Return each set's rows of the table, which carries all that is known of its genes."""
    entrez = table["entrez"].to_numpy()
    var = pd.DataFrame({"symbol": table["symbol"].to_numpy()}, index=table["gene"].to_numpy())
    if organism in ORGANISMS:
        options = GeneOptions(organism=organism)
    else:
        orthologs = pd.Series(entrez, index=var.index)[entrez >= 0]
        options = GeneOptions(orthologs=orthologs if len(orthologs) else None)

    members: dict[str, np.ndarray] = {}
    for source in gene_sets if isinstance(gene_sets, Sequence) and not isinstance(gene_sets, str) else [gene_sets]:
        embedded = entrez_sets(source) if isinstance(source, str) else {}
        found = {name: np.flatnonzero(np.isin(entrez, ids)) for name, ids in embedded.items()}
        for name, ranks in (found or match_gene_sets(var, source, options)).items():
            if name in members and not np.array_equal(members[name], ranks):
                raise ValueError(f"Two different gene sets are named {name!r}. Rename one, or test them apart.")
            members[name] = ranks
    if not any(map(len, members.values())):
        raise ValueError(
            f"The gene sets have none of the ranked genes ({', '.join(map(repr, var.index[:3]))}, ...). Give sets in "
            "these identifiers, or rank the genes again with gene_symbols=, organism= or orthologs=."
        )
    return members
