"""A study's results beside the paper that it reproduces. The TOML files here hold what each paper published."""

from graphward.analysis.reproduction.comparison import Reproduction, reproduction_of

__all__ = ["Reproduction", "reproduction_of"]
