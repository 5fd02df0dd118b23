"""One reader and one writer for each format."""

from graphward.io.formats import read
from graphward.io.objects import read_objects
from graphward.io.parsed import Request
from graphward.io.spreadsheet import write_csv
from graphward.io.summary import describe
from graphward.io.writing import write

__all__ = ["Request", "describe", "read", "read_objects", "write", "write_csv"]
