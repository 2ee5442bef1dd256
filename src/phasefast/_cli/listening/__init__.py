"""The two-alternative listening test: its page, its results file and their statistics."""
