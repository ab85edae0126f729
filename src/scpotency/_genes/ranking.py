"""Tables of ranked genes: what is significant in them, and where gene sets lie in them."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from .._core.stats.pvalues import Correction, adjust_pvalues
from .._results import Record
from .._utils import Message, Remedy, logger, warn
from ..datasets._gene_sets import entrez_sets
from ..datasets._organisms import ORGANISMS
from .gene_sets import GeneSets, match_gene_sets
from .options import GeneOptions

RANKINGS = ("rank_genes_potency", "rank_genes_entropy")  # The kinds of result that hold such a table.


def ranked(
    tables: Sequence[pd.DataFrame], levels: list[str] | None, *, correction: Correction, alpha: float, untestable: str
) -> pd.DataFrame:
    """Sort each level's table by t, call significance over them all, and flag transcription factors.

    `untestable` says why no gene could be tested.
    """
    in_order = [table.sort_values("t", ascending=False, kind="stable") for table in tables]
    table = pd.concat(in_order, ignore_index=True)
    if levels is not None:
        table.insert(0, "within", pd.Categorical(levels, levels).repeat([len(each) for each in tables]))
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
        logger.info(f"Of {n_tested:,} genes tested, {(found > 0).sum():,} are up and {(found < 0).sum():,} down.")
    if levels is not None and n_tested:
        untested = [name for name, each in zip(levels, tables, strict=True) if not each["t"].count()]
        if untested:
            warn(f"No gene could be tested in {', '.join(untested[:10])}: too few cells or samples, or no variation.")
    return table


def largest_first(table: pd.DataFrame) -> pd.DataFrame:
    """Put the significant genes at the two ends of each level's ranking, in the order of their relative effects.

    The largest t, and the largest slope, go to abundant genes such as the ribosomal ones, which mark nothing.
    """
    keys = pd.DataFrame({"within": table.get("within", 0), "untested": table["t"].isna()})
    keys["effect"] = -table["relative_effect"].where(table["significant"], 0)
    return table.loc[keys.sort_values(list(keys), kind="stable").index].reset_index(drop=True)


def one_ranking(result: Record, within: Hashable | None) -> pd.DataFrame:
    """Return the table of a stored ranking or, if it has one for each level of a column, that of the named level."""
    table, column = result["table"], result["params"].get("within")
    if column is None:
        if within is not None:
            raise ValueError(f"The genes were not ranked within {within!r}. Rank them with within=, or leave it out.")
        return table
    levels = list(table["within"].unique())
    if str(within) not in levels:
        choices = ", ".join(levels[:30])
        raise ValueError(f"The genes were ranked in each label of {column!r}. Name one with within=: {choices}.")
    return table[table["within"] == str(within)].reset_index(drop=True)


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
