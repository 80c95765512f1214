"""Synthetic audio: mixed scenes, and the demo's voices."""

SYNTHETIC_MARK = "SYNTHETIC.txt"
"""A corpus with this file is called synthetic wherever its figures show."""
