"""What every package uses: shared docstrings, checks, messages, seeds, logging and threads."""
