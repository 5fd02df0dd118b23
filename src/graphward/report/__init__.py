"""Pages, tables and figures. Nothing here needs torch."""

from graphward.report.pages import explanation_page, scan_page
from graphward.report.writing import write_run

__all__ = ["explanation_page", "scan_page", "write_run"]
