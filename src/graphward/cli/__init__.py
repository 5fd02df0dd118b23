"""Argument parsing alone."""
