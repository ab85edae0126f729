"""The potency scores of single cells."""
