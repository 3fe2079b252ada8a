"""Circuits and spikes in and out of files."""
