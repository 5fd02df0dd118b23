"""Planning trials, running them and storing their records."""
