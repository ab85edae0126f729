"""Gene identifiers, organisms, orthologues and gene sets."""
