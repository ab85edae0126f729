"""Gather what the page shows, and fill its template."""

import warnings
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import jinja2
import pandas as pd
from anndata import AnnData

from ... import get, pl, pp
from ..._results import SCORES, Record, embedding_title, params_of, stored
from ..messages import unlogged
from .cell_map import cell_map
from .figures import draw_groups, svg_address
from .finding import find
from .genes import explanations, gene_list

_MOST_GROUPS, _TOP_GENES = 200, 15


def render(
    adata: AnnData,
    source: str,
    groups: pd.Series,
    summary: pd.DataFrame,
    options: Mapping[str, Any],
    *,
    cautions: list[str],
    notes: list[str],
) -> str:
    """Return the page for the results of `analyse`; `summary` is that of `by_group`.

    `cautions` are the warnings of reading and analysing, and `notes` those of saving.
    """
    score = options["score"]
    run = stored(adata, "landscent", "landscent")
    basis = run["params"]["basis"]
    params = {name: params_of(adata, name, name) for name in SCORES}
    states = get.potency_states(adata).query("state != 'none'")
    colors = dict(zip(states["state"], map(str, adata.uns["potency_state_colors"]), strict=True))
    genes = get.rank_genes_potency(adata)
    significant = genes[genes["significant"]]
    roots = [] if "no_root" in run else _roots(adata, groups)
    classes = list(adata.obs["potency_class"].cat.categories) if "commonest_class" in summary else []
    figures = {
        "groups": svg_address(draw_groups, summary, score, classes),
        "states": svg_address(pl.potency_states, adata),
        "diagnostics": svg_address(pl.potency_diagnostics, adata),
    }
    if roots:
        figures["pseudotime"] = svg_address(pl.potency_root, adata, basis=basis, color="dpt_pseudotime")
    if "condition" in options:
        figures["conditions"] = svg_address(pl.compare_potency, adata, kind="forest")

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["count"] = "{:,}".format
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template("report.html").render(
        source=source,
        version=version("scpotency"),
        finding=find(adata, options, summary, roots, cautions),
        notes=notes,
        options=options,
        n_cells=adata.n_obs,
        n_unscored=int(adata.obs[score].isna().sum()),
        score=score,
        score_name=SCORES[score].label,
        params=params,
        matches=_matches(adata, params[score], options),
        groupby=groups.name,
        groups=summary.head(_MOST_GROUPS).to_dict("records"),
        n_groups=len(summary),
        conditions=_conditions(adata) if "condition" in options else None,
        states=states.to_dict("records"),
        colors=colors,
        figures=figures,
        embedding=embedding_title(basis),
        cells=cell_map(adata, score, basis, groups, colors, [root["index"] for root in roots]),
        roots=roots,
        no_root=run.get("no_root"),
        gene_params=params_of(adata, "rank_genes_potency", "rank_genes_potency"),
        n_tested=int(genes["t"].count()),
        rising=significant.query("t > 0").to_dict("records"),
        falling=significant.query("t < 0")[::-1].to_dict("records"),
        n_top=_TOP_GENES,
        genes=gene_list(genes),
        explanations=explanations(adata, groups, summary, options),
        checks=get.potency_diagnostics(adata).attrs["summary"][1:],
        has_doublet_test="doublets" in adata.uns["potency_diagnostics"],
    )


def _roots(adata: AnnData, groups: pd.Series) -> list[dict[Any, Any]]:
    roots = get.potency_root(adata).to_dict("records")
    for root in roots:
        group = groups.iloc[root["index"]]
        root |= {
            "group": None if pd.isna(group) else str(group),
            "state": adata.obs["potency_state"].iloc[root["index"]],
        }
    return roots


def _conditions(adata: AnnData) -> dict[str, Any]:
    params = params_of(adata, "compare_potency", "compare_potency")
    parts = get.decompose_potency(adata).to_dict("records") if "within" in params else []
    return {"params": params, "tests": get.compare_potency(adata).to_dict("records"), "parts": parts}


def _matches(adata: AnnData, params: Record, options: Mapping[str, Any]) -> list[dict[Any, Any]]:
    """Count the kinds of match among the genes that were scored, which may be those of `raw`."""
    var = adata.raw.var if params["matrix"] == "raw" else adata.var
    scratch = AnnData(var=var.copy(), uns={"organism": params.get("organism", "")})
    chosen = {name: options[name] for name in ("network", "organism", "gene_symbols", "orthologs") if name in options}
    with unlogged(), warnings.catch_warnings(action="ignore"):  # The scores have said it all.
        pp.map_genes(scratch, **chosen)
    return get.map_genes(scratch, summary=True).to_dict("records")
