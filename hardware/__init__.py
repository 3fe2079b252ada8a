"""The profiles of chips and boards, one to a TOML file."""
