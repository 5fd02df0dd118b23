"""Defenses: optional stages around the one training loop."""
