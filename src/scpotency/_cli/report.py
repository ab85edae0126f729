"""The report: one HTML file that needs no other, and no network."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from anndata import AnnData

from .. import get, pl, pp
from .._results import SCORES, Record, embedding_title, params_of, stored
from .figures import png
from .messages import unlogged

_MOST_GROUPS, _TOP_GENES, _MOST_DOTS = 200, 15, 6000
_ALL_CELLS_COLOR = "#9bb2cb"


def render(
    adata: AnnData, source: str, groups: pd.Series, summary: pd.DataFrame, options: Mapping[str, Any], notes: list[str]
) -> str:
    """Return the page for the results of `analyse`; `summary` is that of `by_group`."""
    score = options["score"]
    basis = params_of(adata, "landscent", "landscent")["basis"]
    params = params_of(adata, score, score)
    entropy_params = params_of(adata, "signalling_entropy", "signalling_entropy")
    states = get.potency_states(adata).query("state != 'none'")
    colors = dict(zip(states["state"], map(str, adata.uns["potency_state_colors"]), strict=True))
    genes = get.rank_genes_potency(adata).dropna(subset="t")
    significant = genes[genes["significant"]]
    no_root = stored(adata, "landscent", "landscent").get("no_root")
    roots = [] if no_root else get.potency_root(adata).to_dict("records")
    for root in roots:
        group = groups.iloc[root["index"]]
        root |= {"group": None if pd.isna(group) else group, "state": adata.obs["potency_state"].iloc[root["index"]]}
    root_colors = (score, "dpt_pseudotime") if roots else ()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["count"] = "{:,}".format
    return environment.get_template("report.html").render(
        source=source,
        version=version("scpotency"),
        notes=notes,
        n_cells=adata.n_obs,
        n_unscored=int(adata.obs[score].isna().sum()),
        score=score,
        score_name=SCORES[score].label,
        params=params,
        entropy_params=entropy_params,
        fixed_states="n_states" in options,
        matches=_matches(adata, params, options),
        groupby=groups.name,
        groups=summary.head(_MOST_GROUPS).to_dict("records"),
        n_groups=len(summary),
        limits=(summary["low"].min(), summary["high"].max()),
        states=states.to_dict("records"),
        colors=colors,
        states_image=_image(pl.potency_states, adata),
        basis=basis,
        landscape=_landscape(adata, score, basis, colors, [root["index"] for root in roots]),
        roots=roots,
        no_root=no_root,
        root_images=[_image(pl.potency_root, adata, basis=basis, color=color) for color in root_colors],
        n_tested=len(genes),
        rising=significant.query("t > 0").to_dict("records"),
        falling=significant.query("t < 0")[::-1].to_dict("records"),
        n_top=_TOP_GENES,
        findings=get.potency_diagnostics(adata).attrs["summary"],
        ran_scrublet=options["run_scrublet"],
        diagnostics_image=_image(pl.potency_diagnostics, adata),
    )


def _image(plot: Callable[..., Any], adata: AnnData, **options: Any) -> str:
    return f"data:image/png;base64,{b64encode(png(plot, adata, **options)).decode()}"


def _matches(adata: AnnData, params: Record, options: Mapping[str, Any]) -> list[dict[Any, Any]]:
    """Count the kinds of match among the genes that were scored, which may be those of `raw`."""
    var = adata.raw.var if params["matrix"] == "raw" else adata.var
    scratch = AnnData(var=var.copy(), uns={"organism": params.get("organism", "")})
    chosen = {name: options[name] for name in ("network", "organism", "gene_symbols", "orthologs") if name in options}
    with unlogged(), warnings.catch_warnings(action="ignore"):  # The scores have said it all.
        pp.map_genes(scratch, **chosen)
    return get.map_genes(scratch, summary=True).to_dict("records")


def _landscape(adata: AnnData, score: str, basis: str, colors: Mapping[str, str], roots: list[int]) -> dict[str, Any]:
    """Return what the page's script draws, with coordinates, heights and scores as whole numbers up to 1000."""
    densities = get.potency_landscape(adata, basis=basis, dimensions=(0, 1))
    side = densities["x"].nunique()
    sizes = adata.obs["potency_state"].value_counts()
    layers = [
        {
            "name": "All cells" if state == "all" else state,
            "cells": int(sizes.get(state, adata.n_obs)),
            "color": colors.get(str(state), _ALL_CELLS_COLOR),
            "heights": _scaled(part.to_numpy().reshape(side, side)[::2, ::2], 0, part.max()),
        }
        for state, part in densities.groupby("state", sort=False)["density"]
    ]
    scores = adata.obs[score].to_numpy()
    scored = np.flatnonzero(~np.isnan(scores))
    sample = np.random.default_rng(0).permutation(scored)[:_MOST_DOTS]
    shown = np.append(sample, roots).astype(int)  # The script marks the last dots as the roots.
    points = np.asarray(adata.obsm[basis])[shown]
    limits = np.quantile(scores[scored], [0.005, 0.995])
    return {
        "layers": layers,
        "roots": len(roots),
        "x": _scaled(points[:, 0], densities["x"].min(), densities["x"].max()),
        "y": _scaled(points[:, 1], densities["y"].min(), densities["y"].max()),
        "score": _scaled(scores[shown], *limits),
        "limits": limits.tolist(),
        "basis": embedding_title(basis),
    }


def _scaled(values: np.ndarray, low: float, high: float) -> list[Any]:
    return np.rint(1000 * np.clip((values - low) / (high - low or 1), 0, 1)).astype(int).tolist()
