"""`forecast init`: config inference from a data file."""
