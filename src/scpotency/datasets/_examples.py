"""Example data sets."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ._download import download
from ._packing import embedded
from ._r_files import read_object

EXAMPLE_FILES = {
    "esc_chu": ("rawExample.m.RData", "phenoExample.v.RData"),
    "breast_potency": ("SR4.v.RData", "tsne.o.RData", "potS.v.RData"),
    "pbmc_sorted": ("pbmc_facs.RData",),
}


def intestine() -> AnnData:
    """Load 668 mouse enterocytes, from the crypt to the tip of the villus (Moor et al. 2018).

    The data are embedded. They were picked because the method works well on them, so they show its use
    and are no evidence of its accuracy.

    Returns
    -------
    UMI counts of 13,312 genes in `X`, the study's t-SNE in `obsm["X_tsne"]`, and its zones in `obs["label"]`,
    ordered from `"Crypt"` (progenitors) through `"V1"` to `"V6"` (the tip).

    Examples
    --------
    >>> import scpotency as scp
    >>> scp.datasets.intestine().shape
    (668, 13312)
    """
    pack = embedded("intestine")
    cells, genes, zones = pack.lines("cells"), pack.lines("genes"), pack.lines("zones")
    counts = sparse.csr_matrix((pack.integers("counts").astype(np.float32), *pack.pattern()), (len(cells), len(genes)))
    return AnnData(
        counts,
        obs=pd.DataFrame({"label": pd.Categorical(zones, sorted(set(zones)), ordered=True)}, index=cells),
        var=pd.DataFrame(index=genes),
        obsm={"X_tsne": np.loadtxt(pack.lines("tsne"), dtype=np.float32)},  # type: ignore[dict-item]
    )


def esc_chu() -> AnnData:
    """Load 50 human embryonic stem cells and 50 endothelial progenitors (Chu et al. 2016), LandSCENT's example.

    The first call downloads 2.3 MB.

    Returns
    -------
    Expected counts of 19,097 genes in `X`, and `"hESC"` or `"EC"` in `obs["label"]`.

    Examples
    --------
    >>> import scpotency as scp
    >>> scp.datasets.esc_chu().shape  # doctest: +SKIP
    (100, 19097)
    """
    counts, labels = _read("esc_chu")
    genes, cells = (counts.coords[dimension].values.tolist() for dimension in counts.dims)
    return AnnData(
        sparse.csr_matrix(counts.values.T, dtype=np.float32),
        obs=pd.DataFrame({"label": pd.Categorical(labels.tolist(), ["hESC", "EC"])}, index=cells),
        var=pd.DataFrame(index=genes),
    )


def breast_potency() -> AnnData:
    """Load the published results for 3,473 human breast epithelial cells (Chen et al. 2019), without expression.

    The first call downloads 80 kB.

    Returns
    -------
    The paper's scores in `obs["signalling_entropy"]`, its t-SNE in `obsm["X_tsne"]`, and its states in
    `obs["published_state"]`. The paper counts upwards: 3 is the most potent state, our `"PS1"`.

    Examples
    --------
    >>> import scpotency as scp
    >>> int((scp.datasets.breast_potency().obs["published_state"] == 3).sum())  # doctest: +SKIP
    169
    """
    entropy, tsne, states = map(np.asarray, _read("breast_potency"))
    obs = pd.DataFrame(
        {"signalling_entropy": entropy, "published_state": pd.Categorical(states.astype(int), ordered=True)},
        index=[f"cell{i:04}" for i in range(len(entropy))],
    )
    return AnnData(obs=obs, obsm={"X_tsne": np.ascontiguousarray(tsne)})  # type: ignore[dict-item]


def pbmc_sorted() -> AnnData:
    """Load 3,774 human blood cells from ten sorted populations, CD34+ progenitors among them (Zheng et al. 2017).

    The first call downloads 3.7 MB. Each population is its own library, and the CD34+ one is impure.

    Returns
    -------
    UMI counts of 16,791 genes in `X`, by Ensembl ID, with `var["gene_symbols"]`. The sorted population is in
    `obs["label"]`, and a coarser grouping in `obs["subpop"]`.

    Examples
    --------
    >>> import scpotency as scp
    >>> scp.datasets.pbmc_sorted().shape  # doctest: +SKIP
    (3774, 16791)
    """
    (pbmc,) = _read("pbmc_sorted")
    counts, samples, genes = pbmc["counts"], pbmc["samples"], pbmc["genes"]
    return AnnData(
        sparse.csc_matrix((counts.x, counts.i, counts.p), shape=tuple(counts.Dim), dtype=np.float32).tocsr(),
        obs=pd.DataFrame(
            {
                "label": pd.Categorical(samples["celltype"].tolist()),
                "subpop": pd.Categorical(samples["subpop"].tolist()),
            },
            index=counts.Dimnames[0].tolist(),
        ),
        var=pd.DataFrame({"gene_symbols": genes["symbol"].tolist()}, index=genes["ensembl"].tolist()),
    )


def _read(name: str) -> list[Any]:
    return [read_object(download(file)) for file in EXAMPLE_FILES[name]]
