"""One reader and one writer for each format."""

from graphward.io.formats import read
from graphward.io.parsed import Request

__all__ = ["Request", "read"]
