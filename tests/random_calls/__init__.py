"""Seeded random calls, most of them valid or one argument away from it."""
