"""Conversion of a `RawTable` to a `Dataset`: column roles, reshaping, aggregation, reindexing and diagnostics."""
