"""Posterior files: a run's, and those imported from another system."""
