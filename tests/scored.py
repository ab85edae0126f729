"""Objects that hold scores and labels alone, and the ways of storing them."""

import anndata
import numpy as np
import pandas as pd

STORAGES = ["backed", "lazy h5ad", "lazy zarr"]


def cells(embedding=None, **columns):
    obs = pd.DataFrame(columns)
    adata = anndata.AnnData(np.zeros((len(obs), 1), np.float32), obs=obs.set_axis(obs.index.astype(str)))
    if embedding is not None:
        adata.obsm["X_umap"] = np.asarray(embedding, dtype=float)
    return adata


def reopened(adata, folder, storage):
    """Save `adata` and open it again, as `storage` says."""
    path = folder / f"cells.{'zarr' if 'zarr' in storage else 'h5ad'}"
    adata.write_zarr(path) if "zarr" in storage else adata.write_h5ad(path)
    if "lazy" in storage:
        return anndata.experimental.read_lazy(path)
    return anndata.read_zarr(path) if "zarr" in storage else anndata.read_h5ad(path, backed=storage == "backed" and "r")


def rendered(drawn):
    """Draw a plot's figure, so that errors in its text surface, and return the axes."""
    np.ravel(drawn)[0].figure.canvas.draw()
    return drawn
