"""One signal from its magnitude."""
