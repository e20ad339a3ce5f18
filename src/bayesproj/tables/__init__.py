"""Tables in and out, in batches: CSV, TSV, Parquet and xlsx."""
