"""Tests, regressions and mixtures."""
