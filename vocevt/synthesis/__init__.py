"""Synthetic audio: mixed scenes, and the demo's voices."""
