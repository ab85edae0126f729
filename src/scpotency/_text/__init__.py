"""The one reader of text files, for counts, annotations, networks, orthologues and gene sets."""
