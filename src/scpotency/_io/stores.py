"""Open .h5ad and zarr with every matrix left on disk, and swap an object's matrices."""

from collections.abc import Mapping
from typing import Any

from anndata import AnnData
from anndata.io import read_elem, sparse_dataset

SLOTS = ("obs", "var", "obsm", "varm", "obsp", "varp", "uns")


def read_store(root: Any) -> AnnData:
    """Read the annotations of an HDF5 or zarr group. anndata's backed mode would load the layers, and has no zarr."""
    parts: dict[str, Any] = {slot: read_elem(root[slot]) for slot in SLOTS if slot in root}
    if "raw/X" in root:
        raw = root["raw"]
        parts["raw"] = {"X": _on_disk(raw["X"]), **{key: read_elem(raw[key]) for key in ("var", "varm") if key in raw}}
    layers = {name: _on_disk(root["layers"][name]) for name in root.get("layers", ())}
    return AnnData(_on_disk(root["X"]) if "X" in root else None, layers=layers, **parts)


def matrices_of(adata: AnnData) -> dict[str, Any]:
    """Return the matrices under the names that the scores' records give them."""
    found = {"X": adata.X, "raw": None if adata.raw is None else adata.raw.X}
    found |= {layer_name(name): layer for name, layer in layers_of(adata).items()}
    return {name: matrix for name, matrix in found.items() if matrix is not None}


def layers_of(adata: AnnData) -> dict[str, Any]:
    """Return the layers, without the entry for `X` that newer anndata has."""
    return {name: adata.layers[name] for name in adata.layers if name is not None}


def layer_name(layer: str) -> str:
    """Name a layer as the scores' records do."""
    return f"layers[{layer!r}]"


def with_matrices(adata: AnnData, replacements: Mapping[str, Any]) -> AnnData:
    """Return an object with these matrices, whose annotations can be replaced without touching those of `adata`."""
    matrices = matrices_of(adata) | dict(replacements)
    parts: dict[str, Any] = {slot: dict(getattr(adata, slot)) for slot in SLOTS}
    parts |= {"obs": adata.obs.copy(), "var": adata.var.copy()}
    if adata.raw is not None:
        varm = dict(adata.raw.varm)  # type: ignore[arg-type]
        parts["raw"] = {"X": matrices["raw"], "var": adata.raw.var, "varm": varm}
    return AnnData(matrices.get("X"), layers={name: matrices[layer_name(name)] for name in layers_of(adata)}, **parts)


def _on_disk(element: Any) -> Any:
    if element.attrs.get("encoding-type") == "null":
        return None
    return element if hasattr(element, "dtype") else sparse_dataset(element)
