"""Statistics and findings, as pure functions of records. Nothing here needs torch."""
