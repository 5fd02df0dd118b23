"""Audit, scan and harden graph classifiers."""

__version__ = "0.1.0"
