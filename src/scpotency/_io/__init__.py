"""Read and write whole data sets: tables of counts, matrix folders, .h5ad and zarr."""
