"""Groups, samples and covariates of cells."""
