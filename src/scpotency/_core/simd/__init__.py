"""Vector types for kernels."""
