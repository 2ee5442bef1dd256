"""Sources from a mixture and their magnitudes."""
