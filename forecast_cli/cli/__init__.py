"""Argument parsing and terminal output. Every command calls the Python API, and nothing below it."""
