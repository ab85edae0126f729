"""Split a difference between conditions into composition and a shift within cell types."""

from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.scores.noise_bias import class_doubts
from .._core.scores.potency import CLASSES
from .._core.stats.decomposition import Decomposed, Decomposition, Split
from .._core.stats.pvalues import adjust_pvalues
from .._core.stats.replicates import Units
from .._obs import Experiment, Groups, SampleKey, read_groups
from .._potency import DepthKey, read_depth
from .._results import is_absolute, store, unsmoothed
from .._utils import Message, Remedy, warn
from ._findings import warn_of_depth, warn_of_single_samples

_MOST_CLASSES = 50


def decompose_potency(
    adata: AnnData,
    groupby: str,
    *,
    within: str,
    sample_key: SampleKey = None,
    score: str | None = None,
    order: Sequence[Hashable] | None = None,
    reference: Hashable | None = None,
    paired: bool | Literal["auto"] = "auto",
    class_key: str | None = None,
    depth_key: DepthKey = None,
    key_added: str = "decompose_potency",
    copy: bool = False,
) -> AnnData | None:
    """Split a difference in mean potency into a change of composition and a shift within cell types.

    A tissue can gain potency by holding more of its potent cell types, or because the cells of a type become more
    potent. The two parts add up exactly to the difference, and each is tested with samples as the replicates, as is the
    share of each potency class. A type that one group lacks counts as composition.

    Parameters
    ----------
    adata
        Cells with a score.
    groupby
        Column of `obs` with the conditions.
    within
        Column of `obs` with the cell types.
    {sample_key}
    {score}
    {compared_groups}
    {paired}
    class_key
        Column of `obs` with the classes whose shares are tested. By default the classes of the score, if it has any.
    {depth_key}
    {key_added}
    {copy}

    {returns_record}

    {examples_on_experiment}
    >>> scp.tl.decompose_potency(adata, "condition", within="cell_type", reference="control")
    >>> scp.get.decompose_potency(adata).query("part != 'total' and pvalue < 0.01")["part"].tolist()
    ['composition']
    """
    experiment = Experiment.of(
        adata,
        groupby,
        score=score,
        within=within,
        order=order,
        reference=reference,
        sample_key=sample_key,
        paired=paired,
    )
    used, samples, levels = experiment.used, experiment.samples, experiment.within
    if levels is None:
        raise ValueError(Message("Composition is the share of each cell type.", Remedy("Name them with {within}.")))
    classes = _read_classes(adata, class_key, experiment)
    class_codes = np.full(used.sum(), -1) if classes is None else classes.codes[used]
    depth, depth_column = read_depth(adata, experiment, depth_key, len(experiment.contrasts))
    units = Units(experiment.groups.codes[used], np.arange(used.sum()) if samples is None else samples.codes[used])
    doubts = _class_doubts(adata, experiment, classes, depth_column)

    decomposition = Decomposition(experiment.scores[used], units, experiment.levels, class_codes, depth, doubts)
    found = [decomposition.compare(pair.in_group, pair.in_reference, paired) for pair in experiment.contrasts]
    named = [(pair.names, each) for pair, each in zip(experiment.contrasts, found, strict=True)]
    table = pd.DataFrame({**names, "part": part, **row} for names, each in named for part, row in each.parts.items())
    results = {"table": table, "levels": pd.concat([_levels(names, levels, each.split) for names, each in named])}
    results["levels"] = results["levels"].reset_index(drop=True)
    if classes is not None:
        results["classes"] = _class_tests(named, classes)
    if samples is not None and classes is not None:
        results["samples"] = _class_shares(experiment.groups, samples, classes, units, decomposition.class_shares)

    if samples is not None and table["pvalue"].isna().all():
        warn_of_single_samples(samples)
    elif n_untested := table.query("part == 'total'")["pvalue"].isna().sum():
        warn(f"{n_untested} of {len(found)} comparisons have too few cells or samples for a p-value.")
    warn_of_depth(table.query("part == 'shift'"), experiment.score)
    params = experiment.params | {"class_key": None if classes is None else classes.column, "depth_key": depth_column}
    columns = [*experiment.columns, params["class_key"], depth_column]
    return store(adata, key_added, "decompose_potency", params, results, columns=columns, copy=copy)


def _read_classes(adata: AnnData, class_key: str | None, experiment: Experiment) -> Groups | None:
    if class_key is None:
        potency = unsmoothed(adata, experiment.score)
        class_key = f"{potency}_class"
        if not is_absolute(adata, potency) or class_key not in adata.obs.columns:
            return None
    classes = read_groups(adata, class_key, argument="class_key", among=experiment.used)
    if len(classes.names) > _MOST_CLASSES:
        cause = f"The column {class_key!r} has {len(classes.names):,} labels, and the limit is {_MOST_CLASSES}."
        raise ValueError(Message(cause, Remedy("Pass {class_key} a column of classes or states.")))
    return classes


def _class_doubts(
    adata: AnnData, experiment: Experiment, classes: Groups | None, depth_column: str | None
) -> np.ndarray | None:
    """Return cells × classes, if they are potency's own classes and depth is told from its standard error."""
    errors = f"{experiment.score}_se"
    if classes is None or depth_column != errors or not set(classes.names) <= set(CLASSES):
        return None
    standard_errors = adata.obs[errors].to_numpy(dtype=np.float64, na_value=np.nan)
    doubts = class_doubts(experiment.scores[experiment.used], standard_errors[experiment.used])
    return doubts[:, [CLASSES.index(name) for name in classes.names]]


def _levels(names: dict[str, str], levels: Groups, split: Split) -> pd.DataFrame:
    shares = dict(zip(("share_group", "share_reference"), split.shares, strict=True))
    means = dict(zip(("mean_group", "mean_reference"), split.means, strict=True))
    parts = {"composition": split.composition, "shift": split.shift}
    return pd.DataFrame({"within": levels.names, **names, **shares, **means, **parts})


def _class_tests(named: list[tuple[dict[str, str], Decomposed]], classes: Groups) -> pd.DataFrame:
    table = pd.DataFrame(
        {**names, "class": name, **row}
        for names, each in named
        for name, row in zip(classes.names, each.classes, strict=True)
    )
    return table.assign(pvalue_adj=adjust_pvalues(table["pvalue"].to_numpy()))


def _class_shares(groups: Groups, samples: Groups, classes: Groups, units: Units, shares: np.ndarray) -> pd.DataFrame:
    of_units = {"group": np.take(groups.names, units.groups), "sample": np.take(samples.names, units.samples)}
    table = pd.DataFrame({**of_units, "n_cells": units.sizes})
    table = table.merge(pd.DataFrame({"class": classes.names}), how="cross")
    return table.assign(share=shares.ravel())
