"""Cutting events out of recordings, or silencing them."""
