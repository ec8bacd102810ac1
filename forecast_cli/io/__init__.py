"""Readers that turn a file into a `RawTable`, cell parsers, and table writers."""
