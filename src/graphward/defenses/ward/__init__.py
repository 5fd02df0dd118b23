"""Our defense against backdoors."""

from graphward.defenses.ward.defense import Ward

__all__ = ["Ward"]
