"""The simulated data of the Entropy Sorting paper, with their ground truth."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._utils import Seed

_TYPES = 5
_CELLS_PER_TYPE = 200
_SINGLE_CELLS = _TYPES * _CELLS_PER_TYPE
_MULTIPLETS = 200
_SHARED_GENES = 50
_WEAK_GENES = 50
_NOISE_GENES = 500
_DROPOUT = 0.3


def entropy_sorting_synthetic(*, rng: Seed = 0) -> AnnData:
    """Simulate five cell types with dropout, leaky genes, batches and multiplets (Radley et al. 2022, Fig. 4).

    About 1,000 structured genes are on in all or part of one type, or in two types. Another 50 are weakly enriched in
    two types, and 500 are noise. There are 1,000 single cells and 200 multiplets.

    Parameters
    ----------
    rng
        Seed or generator. The number of genes depends on it.

    Returns
    -------
    An object with the observed values in `X`, and

    `layers["truth"]`
        Whether a gene was on before dropout and leak.
    `layers["leak"]`
        Entries that leaked, also those that stayed below the threshold.
    `layers["complete"]`
        The values without dropout and leak.
    `obs["type"]`, `obs["batch"]`, `obs["single"]`
        The type (or `"multiplet"`), the batch (missing for multiplets), and whether a row is a single cell.
    `var["kind"]`, `var["structured"]`, `var["threshold"]`
        The type that a gene marks (or `"weak"` or `"noise"`), whether it is structured, and the deliberately high
        threshold at which the paper calls it on.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic(rng=1)
    >>> adata.n_obs
    1200
    """
    rng = np.random.default_rng(rng)
    cell_type = np.repeat(np.arange(_TYPES), _CELLS_PER_TYPE)
    pattern, kind = _single_cells(cell_type, rng)
    truth = _with_multiplets(pattern, rng)
    observed = _with_dropout(truth, rng)
    leak_rate = rng.integers(2, 10, len(kind)) / 100 * observed.mean(axis=0)
    leak = (truth == 0) & (rng.random(truth.shape) < leak_rate)

    multiplicity = truth + leak
    multiplicity[np.flatnonzero(cell_type == 1), :_SHARED_GENES] *= 2
    values = rng.normal(5 * multiplicity, np.sqrt(multiplicity)).clip(min=0).astype(np.float32)

    n_cells = len(truth)
    single = np.arange(n_cells) < _SINGLE_CELLS
    types = [f"type {number + 1}" for number in cell_type] + ["multiplet"] * _MULTIPLETS
    obs = {
        "type": pd.Categorical(types, categories=list(dict.fromkeys(types))),
        "batch": pd.Categorical.from_codes(np.where(single, np.arange(n_cells) % 2, -1), pd.Index(["even", "odd"])),
        "single": single,
    }
    var = {
        "kind": pd.Categorical(kind, categories=list(dict.fromkeys(kind))),
        "structured": ~np.isin(kind, ["weak", "noise"]),
        "threshold": rng.normal(4, 0.2, len(kind)),
    }
    return AnnData(
        sparse.csr_matrix(values * ((observed > 0) | leak)),
        obs=pd.DataFrame(obs, index=[f"cell_{number}" for number in range(n_cells)]),
        var=pd.DataFrame(var, index=[f"gene_{number}" for number in range(len(kind))]),
        layers={
            "truth": sparse.csr_matrix(truth > 0),
            "leak": sparse.csr_matrix(leak),
            "complete": sparse.csr_matrix(values * (truth > 0)),
        },
    )


def _single_cells(cell_type: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, list[str]]:
    place_in_type = np.arange(_SINGLE_CELLS) % _CELLS_PER_TYPE
    columns = [cell_type < 2] * _SHARED_GENES
    kind = ["types 1 and 2"] * _SHARED_GENES
    for number in range(_TYPES):
        for size in range(_CELLS_PER_TYPE, 10, -10):
            copies = int(rng.integers(5, 15))
            columns += [(cell_type == number) & (place_in_type < size)] * copies
            kind += [f"type {number + 1}"] * copies

    tenths = rng.integers(2, 10, _WEAK_GENES)
    weak = rng.random((_SINGLE_CELLS, _WEAK_GENES)) < np.where(cell_type[:, None] >= 3, tenths, tenths // 2) / 10
    tenths = _redrawn(lambda size: np.trunc(rng.normal(3, 3, size)), _NOISE_GENES, above=0, below=10)
    noise = rng.random((_SINGLE_CELLS, _NOISE_GENES)) < tenths / 10
    kind += ["weak"] * _WEAK_GENES + ["noise"] * _NOISE_GENES
    return np.column_stack([*columns, weak, noise]).astype(np.int64), kind


def _with_multiplets(pattern: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rows = np.pad(pattern, ((0, _MULTIPLETS), (0, 0)))
    sizes = _redrawn(lambda size: rng.poisson(1, size), _MULTIPLETS, above=1, below=np.inf)
    for row, size in enumerate(sizes, start=_SINGLE_CELLS):
        rows[row] = rows[rng.integers(row, size=size)].sum(axis=0)
    return rows


def _with_dropout(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    observed = truth.copy()
    biases = _redrawn(lambda size: rng.normal(1, 0.4, size), truth.shape[1], above=0, below=2)
    for gene, bias in enumerate(biases):
        in_batch = observed[int(bias >= 1) : _SINGLE_CELLS : 2, gene]
        on = rng.permutation(np.flatnonzero(in_batch))
        in_batch[on[int(len(on) * (1 - abs(bias - 1))) :]] = 0
    return observed * (rng.random(truth.shape) >= _DROPOUT)


def _redrawn(draw: Callable[[int], np.ndarray], size: int, *, above: float, below: float) -> np.ndarray:
    values = draw(size)
    while (outside := (values <= above) | (values >= below)).any():
        values[outside] = draw(outside.sum())
    return values
