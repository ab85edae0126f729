"""Networks, gene sets and example data."""
