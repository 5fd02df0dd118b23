"""What every layer shares: errors, method names, random streams, compilation and safe files."""
