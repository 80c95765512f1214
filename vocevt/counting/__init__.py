"""Counts, rates and durations of events, for each recording or speaker."""
