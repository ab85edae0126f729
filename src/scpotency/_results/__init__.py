"""Storing results and finding them again."""
