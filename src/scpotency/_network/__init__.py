"""Edge tables, and the place of a data set's genes on them."""
