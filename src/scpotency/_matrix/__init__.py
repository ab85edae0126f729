"""Which matrix holds expression, its scale, and blocks of its rows from memory, disk or dask."""
