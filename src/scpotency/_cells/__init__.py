"""Components, the neighbour graph and embeddings: the user's, or ours."""
