"""Blocks of rows, and the sums that are taken over them."""
