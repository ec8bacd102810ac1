"""The experiment config, and one module with the logic of each command."""
