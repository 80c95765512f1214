"""Who speaks in each recording: as the data state, as the config's rule says, or as the names leave no doubt."""
