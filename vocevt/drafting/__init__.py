"""What `init` needs to survey a folder and draft its config."""
