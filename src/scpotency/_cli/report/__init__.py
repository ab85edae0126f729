"""The report: one HTML file that needs no other, and no network."""

from .page import render
