"""Every gene's test, for the page to search and save, and the genes behind each group's potency."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ... import get, tl
from ..._io.stores import cells_of_matrix
from ..._io.write_table import as_plain_text
from ..._results import params_of
from ..messages import unlogged

_COLUMNS = ["symbol", "gene", "result", "coefficient_per_sd", "t", "pvalue_adj", "n_expressing"]
_EXPLAINED_CELLS, _EXPLAINED_GROUPS, _FEWEST_CELLS, _NAMED_GENES = 3000, 20, 5, 6


def gene_list(genes: pd.DataFrame) -> dict[str, Any]:
    """Return the columns and rows of a table that tells untested genes from those that are not significant."""
    results = {
        "not detected": genes["n_expressing"].fillna(0) == 0,
        "too rare to test": genes["t"].isna(),
        "not significant": ~genes["significant"],
        "higher in potent cells": genes["t"] > 0,
    }
    table = genes.assign(result=np.select(list(results.values()), list(results), "lower in potent cells"))[_COLUMNS]
    table = table.round({"coefficient_per_sd": 4, "t": 2})
    table["pvalue_adj"] = table["pvalue_adj"].map("{:.2g}".format).astype(float)
    table = as_plain_text(table).astype(object)
    is_known = table.notna() & ~table.isin([np.inf, -np.inf])  # JSON has no other numbers.
    return {"columns": _COLUMNS, "data": table.where(is_known, None).to_numpy().tolist()}


def explanations(
    adata: AnnData, groups: pd.Series, summary: pd.DataFrame, options: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """Name, for each of the largest groups, the genes that move its potency furthest from the other cells'."""
    params = params_of(adata, "potency", "potency")
    if not params:
        return []
    scored = np.flatnonzero(adata.obs["potency"].notna() & groups.notna().to_numpy())
    cells = np.sort(np.random.default_rng(0).permutation(scored)[:_EXPLAINED_CELLS])
    labels = groups.iloc[cells].astype(str).to_numpy()
    sizes = pd.Series(labels).value_counts()
    chosen = sizes[(sizes >= _FEWEST_CELLS) & (sizes < len(cells))].index[:_EXPLAINED_GROUPS]
    if chosen.empty:
        return []
    reading = {"scale": params["scale"], "pseudocount": params.get("pseudocount", 1), "organism": params["organism"]}
    reading |= {name: options[name] for name in ("gene_symbols", "orthologs", "n_jobs") if name in options}
    rows = []
    with unlogged(), warnings.catch_warnings(action="ignore"):  # The scores have said it all.
        sample = cells_of_matrix(adata, params["matrix"], cells)
        sample.obs["group"] = labels
        names = summary["group"][summary["group"].isin(chosen)].tolist()
        tl.explain_potency(sample, "group", group=names, separately=True, **reading)
        for name in names:
            shares = get.explain_potency(sample, group=name)
            difference = shares.attrs["difference"]
            shares = shares if difference > 0 else shares[::-1]
            is_richer = shares["expression_group"] > shares["expression_reference"]
            more, less = (shares["symbol"][side][:_NAMED_GENES].tolist() for side in (is_richer, ~is_richer))
            rows.append({"group": name, "difference": difference, "more": more, "less": less})
    return rows
