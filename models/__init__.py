"""Reference models, one to a file. `neurocereb list` shows them."""
