"""Text tables, matrix folders, .h5ad and zarr."""
