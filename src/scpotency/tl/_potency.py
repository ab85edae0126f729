"""Absolute potency, and the genes behind a difference in it."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._cells import weighted_graph
from .._core.scores.potency import CLASSES, MIN_MOLECULES, class_codes
from .._genes import GeneNames, GeneOptions, GeneSets, Orthologs
from .._matrix import MatrixOptions, ScaleName
from .._obs import Contrast, Groups, Labels, read_groups, state_colors
from .._potency import explain_by_gene, explain_by_gene_set, read_on_model, smoothed_potency
from .._results import is_absolute, score_values, store
from .._utils import InPython, Message, OnCommandLine, check_counts, logger, warn
from ._cell_score import log_reading


def potency(
    adata: AnnData,
    *,
    n_steps: int = 1,
    neighbors_key: str | None = None,
    n_neighbors: int | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    batch_key: str | None = None,
    key_added: str = "potency",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Place each cell on one scale, from differentiated (0) to totipotent (1).

    The score is a weighted mean over the genes that the cell expresses, corrected for sequencing depth. The weights
    were learnt from cell types of known potency. The score comes from that cell alone, so it compares between samples
    and data sets. The :doc:`model card </potency-model>` says how it was trained and tested, and where it fails.

    Parameters
    ----------
    {all_genes}
    n_steps
        How far smoothing reaches: 1 is a cell's neighbours, 2 also theirs, and 0 turns it off.
    neighbors_key
        Smooth over this stored graph; scanpy's default one is `"neighbors"`. Otherwise a graph is built from
        expression, and is not stored.
    n_neighbors
        The number of neighbours in a new graph: by default 30, or a quarter of the cells if that is fewer.
    {matrix}
    {genes}
    {joined_batches}
    {key_prefix}
    {n_jobs}
    {copy}

    Returns
    -------
    Sets the following, in a copy if `copy=True`. Cells with fewer than 100 transcripts in the model's genes get NaN.

    `obs["potency"]`, `obs["potency_se"]`
        The score, and its standard error from counting. Use this score for tests and comparisons.
    `obs["potency_smoothed"]`
        The score moved towards that of similar cells. Noisier cells move further.
    `obs["potency_class"]`
        The sixth of the scale that the smoothed score lies in: differentiated, unipotent, oligopotent, multipotent,
        pluripotent or totipotent. It is left out, with a warning, for a species or panel that the scale does not fit.
    `uns["potency"]`
        How the data was read, and in `"classes_withheld"` the reason, if any.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> adata.obs.groupby("label", observed=True)["potency"].median().idxmax()
    'Crypt'
    """
    check_counts(0, n_steps=n_steps)
    check_counts(n_neighbors=n_neighbors)
    if n_neighbors is not None and neighbors_key is not None:
        raise ValueError("neighbors_key= names a stored graph, and n_neighbors= asks for a new one. Pass only one.")
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum=None)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_model(adata, matrix_options, gene_options, n_jobs, batch_key=batch_key)
    graph = None if neighbors_key is None else weighted_graph(adata, neighbors_key)

    scores, keys = data.score()
    smoothed = smoothed_potency(data, scores, keys, graph, n_neighbors, n_steps)
    withheld = data.why_uncalibrated()
    classes = None if withheld else pd.Categorical.from_codes(class_codes(smoothed), pd.Index(CLASSES), ordered=True)

    params = {"method": "potency", **data.provenance}
    params |= {"n_steps": n_steps, "neighbors_key": neighbors_key, "n_neighbors": n_neighbors}
    log_reading("potency", params)
    _warn_of_shallow_cells(smoothed)
    if classes is None:
        warn(f"No classes are given, because {withheld}. Potency still orders these cells, but only among themselves.")
    else:
        counts = [f"{name} {count:,}" for name, count in classes.value_counts().items() if count]
        logger.info("Cells in each class: %s.", ", ".join(counts) or "none")
    obs = {
        key_added: scores.potency,
        f"{key_added}_se": scores.standard_errors,
        f"{key_added}_smoothed": smoothed,
        f"{key_added}_class": classes,
    }
    uns = {f"{key_added}_class_colors": None if withheld else state_colors(len(CLASSES))[::-1]}
    return store(adata, key_added, "potency", params, {"classes_withheld": withheld}, obs=obs, uns=uns, copy=copy)


def explain_potency(
    adata: AnnData,
    groupby: str,
    *,
    group: Labels | None = None,
    reference: Labels = "rest",
    separately: bool = False,
    gene_sets: GeneSets = "hallmark",
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    batch_key: str | None = None,
    key_added: str = "explain_potency",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the genes and gene sets that make one group score above another in :func:`~scpotency.tl.potency`.

    The genes' shares add up exactly to the difference between the groups' mean potency. They say what the model
    responds to, which is no evidence that a gene controls potency.

    Parameters
    ----------
    {all_genes}
    groupby
        Column of `obs` with the groups.
    {contrast}
    separately
        Explain each label in `group` on its own, by default every label. This is much quicker than a call for each.
    gene_sets
        The name of embedded gene sets, a GMT file, or a mapping of names to genes.
    {matrix}
    {genes}
    {joined_batches}
    {key_added}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `uns[key_added]`, with the `"difference"`; :func:`scpotency.get.explain_potency` returns the tables.

    {examples_on_intestine}
    >>> scp.tl.explain_potency(adata, "label", group="Crypt", reference="V6")
    >>> bool(adata.uns["explain_potency"]["difference"] > 0)
    True
    """
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum=None)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_model(adata, matrix_options, gene_options, n_jobs, batch_key=batch_key)
    contrasts = _contrasts(read_groups(adata, groupby), group, reference, separately=separately)
    names = GeneNames(data.expression.var, gene_options)
    sets = names.match(gene_sets)

    scores, _ = data.score()
    values = scores.potency
    contrasts = _with_scored_cells(contrasts, values)
    sides = [_scored_sides(contrast, values) for contrast in contrasts]
    if is_absolute(adata, "potency") and not np.allclose(score_values(adata, "potency"), values, 0, 1e-4, True):
        warn(
            "These options give scores that differ from obs['potency']. To explain that column, pass the layer and "
            "the other options that you gave tl.potency."
        )
    by_gene = list(explain_by_gene(data, scores, sides, names))
    by_set = [explain_by_gene_set(data, genes, sets) for genes in by_gene]
    compared = pd.DataFrame([contrast.names for contrast in contrasts])
    compared[["n_group", "n_reference"]] = [np.sum(pair, axis=1) for pair in sides]
    compared["difference"] = [values[in_group].mean() - values[others].mean() for in_group, others in sides]
    for row in compared.itertuples():
        logger.info("Mean potency of %s minus that of %s: %.3f.", row.group, row.reference, row.difference)

    params: dict[Any, Any] = {"groupby": groupby, **data.provenance}
    results: dict[str, Any]
    if separately:
        labels = compared["group"]
        results = {"table": _stacked(by_gene, labels), "gene_sets": _stacked(by_set, labels), "compared": compared}
    else:
        params |= compared.to_dict("records")[0]
        genes = by_gene[0].reset_index(drop=True)
        results = {"table": genes, "gene_sets": by_set[0], "difference": params.pop("difference")}
    return store(adata, key_added, "explain_potency", params, results, columns=[groupby], copy=copy)


def _contrasts(groups: Groups, group: Labels | None, reference: Labels, *, separately: bool) -> list[Contrast]:
    groups.require_several()
    if separately and group is not None:
        return [Contrast.of(groups, groups.names[position], reference) for position in groups.positions(group)]
    each = Contrast.each(groups, reference) if separately else []
    return each or [Contrast.of(groups, group, reference)]  # This refuses a reference that takes in every group.


def _with_scored_cells(contrasts: list[Contrast], values: np.ndarray) -> list[Contrast]:
    """Pass over a group without any score, such as empty droplets, unless there is no other."""
    is_scored = ~np.isnan(values)
    unscored = [contrast.group for contrast in contrasts if not is_scored[contrast.codes == 1].any()]
    if len(unscored) in (0, len(contrasts)):
        return contrasts
    warn(f"These groups are left out, as none of their cells has enough transcripts to be scored: {unscored}.")
    return [contrast for contrast in contrasts if contrast.group not in unscored]


def _scored_sides(contrast: Contrast, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    in_group, in_reference = ((contrast.codes == side) & ~np.isnan(values) for side in (1, 0))
    for name, cells in ((contrast.group, in_group), (contrast.reference, in_reference)):
        if not cells.any():
            raise ValueError(f"No cell of {name!r} has enough transcripts to be scored. Choose other groups.")
    return in_group, in_reference


def _stacked(tables: list[pd.DataFrame], labels: pd.Series) -> pd.DataFrame:
    stacked = pd.concat(tables, ignore_index=True)
    stacked.insert(0, "group", pd.Categorical(labels, labels).repeat([len(table) for table in tables]))
    return stacked


def _warn_of_shallow_cells(values: np.ndarray) -> None:
    n_shallow = np.isnan(values).sum()
    if n_shallow:
        cause = (
            f"{n_shallow:,} of {len(values):,} cells have fewer than {MIN_MOLECULES} transcripts in the genes of "
            "the potency model. That is too few to score, so their potency is NaN."
        )
        in_python = InPython("sc.pp.filter_cells removes such cells.")
        warn(Message(cause, in_python, OnCommandLine("With 10x input, {min_detected} removes such cells.")))
