"""From AnnData to arrays: which matrix, its scale, its genes, and blocks of its rows."""
