"""Attacks propose edits under a threat; `attacks.runner` checks them."""
