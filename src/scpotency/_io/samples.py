"""Join several inputs as the samples of one data set."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._matrix import Expression, MatrixOptions, read_expression
from .._utils import in_memory, logger, warn
from .merge import is_same, put
from .sample_names import SAMPLE, in_sample
from .stores import layer_name, layers_of, matrices_of
from .workspace import Matrix, Workspace

_OF_GENES = r"(?i)(?:^|[._ ])(?:ids?|names?|symbols?|(?:bio)?types?|genome|accession|features)$"
_OF_THE_DATA = ("log1p", "organism", "organism_ontology_term_id")  # Entries of uns that say how to read it.
_LEAST_SHARED = 0.5  # Of the shortest list of genes. With fewer, the samples name their genes differently.


def join_samples(samples: Mapping[str, AnnData], complete: Collection[str], workspace: Workspace) -> AnnData:
    """Put the cells one below another, on the genes that all samples measured. Their matrices are used up.

    A sample that is not among the `complete` lists only the genes that it detected, so any other is zero in it.
    """
    samples = _with_like_matrices(samples)
    adatas = list(samples.values())

    def joined(
        tables: list[pd.DataFrame], matrices: Mapping[str, list[Matrix]]
    ) -> tuple[pd.DataFrame, dict[str, Matrix]]:
        var, places = _shared_genes(dict(zip(samples, tables, strict=True)), complete)
        return var, {name: workspace.stack(_blocks(own, places, len(var), workspace)) for name, own in matrices.items()}

    own_matrices = [matrices_of(adata) for adata in adatas]
    shared = {
        name: [own[name] for own in own_matrices]
        for name in own_matrices[0]
        if all(name in own for own in own_matrices)
    }
    if not shared:
        raise ValueError("The inputs have no matrix of the same name. Put the counts of each in X.")
    left_out = {name for own in own_matrices for name in own} - set(shared)
    left_out |= {slot for adata in adatas for slot in ("obsm", "varm", "obsp", "varp", "uns") if getattr(adata, slot)}
    if left_out:
        logger.info("Left out, as they hold for single samples only: %s.", ", ".join(sorted(left_out)))
    first_uns = {key: adatas[0].uns[key] for key in _OF_THE_DATA if key in adatas[0].uns}
    uns = {
        key: value for key, value in first_uns.items() if all(is_same(value, adata.uns.get(key)) for adata in adatas)
    }
    parts: dict[str, Any] = {"uns": uns}
    if "raw" in shared:
        raw_var, raw = joined([adata.raw.var for adata in adatas], {"X": shared.pop("raw")})
        parts["raw"] = {**raw, "var": raw_var}
    var, matrices = joined([adata.var for adata in adatas], shared)
    layers = {name: matrices[layer_name(name)] for name in layers_of(adatas[0]) if layer_name(name) in matrices}
    return AnnData(matrices.get("X"), obs=_joined_cells(samples), var=var, layers=layers, **parts)


def _with_like_matrices(samples: Mapping[str, AnnData]) -> Mapping[str, AnnData]:
    """See that counts are joined to counts: one file may hold them in X, and another in raw."""
    try:
        found = {name: read_expression(adata, MatrixOptions()) for name, adata in samples.items()}
    except ValueError:  # The analysis says what is wrong, unless its options settle it.
        return samples
    if len({expression.scale.name for expression in found.values()}) > 1:
        found = {name: _linear_if_kept(samples[name], expression) for name, expression in found.items()}
    scales = {expression.scale.name: name for name, expression in found.items()}
    if len(scales) > 1:
        listed = ", ".join(f"{name} is {scale}" for scale, name in scales.items())
        raise ValueError(f"The inputs are on different scales: {listed}. Give the counts of each.")
    sources = {name: expression.source for name, expression in found.items()}
    places = {source.name for source in sources.values()}
    # Beside raw, X has each sample's own variable genes. Seurat's split layers have each sample's own names.
    if len(places) == 1 and all(places <= set(matrices_of(adata)) - {"raw"} for adata in samples.values()):
        return samples
    listed = ", ".join(f"{source.name} of {name}" for name, source in sources.items())
    warn(f"Only the matrices that hold all the expression are joined, as X: {listed}.")
    return {
        name: AnnData(source.matrix, obs=samples[name].obs, var=source.var, uns=samples[name].uns)
        for name, source in sources.items()
    }


def _linear_if_kept(adata: AnnData, expression: Expression) -> Expression:
    """Return the counts that a sample keeps beside its logarithms, or else those."""
    if expression.scale.base is None:
        return expression
    for options in (MatrixOptions(layer="counts"), MatrixOptions(use_raw=True)):
        with suppress(KeyError, ValueError):
            kept = read_expression(adata, options)
            if kept.scale.base is None:
                return kept
    return expression


def _shared_genes(
    tables: Mapping[str, pd.DataFrame], complete: Collection[str]
) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """Return the genes to keep, and the place among them of each sample's genes, or -1."""
    keys = dict(zip(tables, _gene_keys(list(tables.values())), strict=True))
    first, *others = keys
    for other in others:
        n_shared = keys[other].isin(keys[first]).sum()
        if n_shared < _LEAST_SHARED * min(len(keys[first]), len(keys[other])) and (other in complete or not n_shared):
            raise ValueError(
                f"{first} and {other} share only {n_shared:,} genes, of {len(keys[first]):,} such as "
                f"{tables[first].index[0]!r} and {len(keys[other]):,} such as {tables[other].index[0]!r}. "
                "Give samples of one organism, with all their genes, named in one way."
            )
    every_key = keys[first].append([keys[other] for other in others])
    is_kept = ~every_key.duplicated()
    n_genes = is_kept.sum()
    for name in complete:
        is_kept &= every_key.isin(keys[name])
    if n_dropped := n_genes - is_kept.sum():
        warn(f"{n_dropped:,} genes that some inputs lack are left out, and {is_kept.sum():,} that all have are kept.")
    # Other columns, such as the mean or whether a gene is variable, describe one sample.
    var = pd.concat([table.filter(regex=_OF_GENES) for table in tables.values()])[is_kept]
    return var.dropna(axis=1, how="all"), [every_key[is_kept].get_indexer(own) for own in keys.values()]


def _gene_keys(tables: list[pd.DataFrame]) -> list[pd.Index]:
    """Match genes by their IDs or their names, whichever more of them share."""
    choices = [
        [_numbered(names) for names in (*([table["gene_ids"]] if "gene_ids" in table else []), table.index)]
        for table in tables
    ]

    def n_shared(keys: list[pd.Index]) -> int:
        return sum(own.isin(keys[0]).sum() for own in keys[1:])

    def matching(first: pd.Index) -> list[pd.Index]:
        return [first, *(max(own, key=lambda keys: n_shared([first, keys])) for own in choices[1:])]

    return max(map(matching, choices[0]), key=n_shared)


def _numbered(names: Any) -> pd.Index:
    """Tell a repeated name's occurrences apart, and drop the versions of Ensembl IDs."""
    text = pd.Series(np.asarray(names, dtype=str), dtype=object).str.replace(r"^(ENS\w+)\.\d+$", r"\1", regex=True)
    occurrence = text.groupby(text).cumcount()
    return pd.Index(text.where(occurrence == 0, text + "-" + occurrence.astype(str)), dtype=object)


def _blocks(
    matrices: list[Matrix], places: list[np.ndarray], n_genes: int, workspace: Workspace
) -> Iterator[sparse.csr_matrix]:
    dtype = np.result_type(np.float32, *(matrix.dtype for matrix in matrices if matrix.dtype.kind == "f"))
    for matrix, own in zip(matrices, places, strict=True):
        kept = np.flatnonzero(own >= 0)
        for block in workspace.rows(matrix):
            block = block if len(kept) == len(own) else block[:, kept]
            parts = block.data.astype(dtype, copy=False), own[kept].astype(np.int32)[block.indices], block.indptr
            yield sparse.csr_matrix(parts, (block.shape[0], n_genes)).sorted_indices()


def _joined_cells(samples: Mapping[str, AnnData]) -> pd.DataFrame:
    tables = {name: in_memory(adata.obs).rename_axis(None) for name, adata in samples.items()}
    if not pd.Index(np.concatenate([table.index.unique() for table in tables.values()])).is_unique:
        logger.info("Some cells of different samples have the same name, so each gets its sample's name before it.")
        tables = {name: table.set_axis(in_sample(name, table.index)) for name, table in tables.items()}
    obs = pd.concat(tables.values())
    for title, column in obs.items():
        if pd.api.types.is_string_dtype(column.dtype):  # Labels, or what is a number in one sample and text in another.
            obs[title] = column.map(str, na_action="ignore").astype("category")
    codes = np.repeat(np.arange(len(tables)), [len(table) for table in tables.values()])
    if put(obs, SAMPLE, pd.Categorical.from_codes(codes, pd.Index(list(samples), dtype=object))):
        warn(f"The inputs' own column {SAMPLE!r} is kept as 'previous_{SAMPLE}'.")
    return obs
