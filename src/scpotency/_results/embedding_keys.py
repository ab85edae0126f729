"""The one look-up for components, embeddings and diffusion maps in `obsm`, whichever tool named them."""

from anndata import AnnData

# In order of preference, with what their axes are called.
AXIS_NAMES = {
    "umap": "UMAP",
    "tsne": "t-SNE",
    "draw_graph_fa": "FA",
    "draw_graph_fr": "FR",
    "diffmap": "DC",
    "pca": "PC",
    "spatial": "Spatial",
}
# What scanpy 2 calls the graph layouts.
_SYNONYMS = {"graph_fa": "draw_graph_fa", "graph_fr": "draw_graph_fr"}


def embedding_name(key: str) -> str:
    """Return what a key holds: scanpy 1's `"X_umap"`, scanpy 2's `"umap"` and Bioconductor's `"UMAP"` are `"umap"`."""
    name = key.removeprefix("X_")
    known = _SYNONYMS.get(name.lower(), name.lower())
    return known if known in AXIS_NAMES else name


def embedding_title(key: str) -> str:
    """Return what the axes of an embedding are called."""
    name = embedding_name(key)
    return AXIS_NAMES.get(name, name)


def first_stored(adata: AnnData, *names: str) -> str | None:
    """Return the key of the first of these embeddings that `obsm` has, however it is spelt there."""
    for name in map(embedding_name, names):
        spellings = [key for key in adata.obsm if embedding_name(key) == name]
        if spellings:
            return min(spellings, key=lambda key: (key != f"X_{name}", key != name))  # As scanpy prefers them.
    return None


def stored_key(adata: AnnData, name: str) -> str | None:
    """Return the key that a user means: `name` itself, or else another spelling of it."""
    return name if name in adata.obsm else first_stored(adata, name)
