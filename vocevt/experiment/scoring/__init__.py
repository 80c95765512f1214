"""`score`: a finished model, or the events of another system, against a labelled corpus. Nothing is fitted."""
