"""The `neurocereb` command."""
