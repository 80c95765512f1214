"""Who speaks in each recording: by a rule in the config, or guessed from the paths."""
