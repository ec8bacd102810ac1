"""Run directories: their typed records, and how they are created, found and read."""
