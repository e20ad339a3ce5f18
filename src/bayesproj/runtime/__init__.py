"""What every layer stands on: array types, threads, limits and safe files."""
