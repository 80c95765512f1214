"""Users' text files: decoding them, splitting tables, comparing and quoting names."""
