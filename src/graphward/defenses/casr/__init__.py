"""Causality-aligned structure rationalization. Equation numbers are the paper's."""

from graphward.defenses.casr.defense import CASR

__all__ = ["CASR"]
