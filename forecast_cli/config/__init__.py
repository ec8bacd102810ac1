"""YAML parsing with line numbers, config overrides, and the option types that all config sections share."""
