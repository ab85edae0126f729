"""Components, neighbours, clusters, densities and diffusion."""
