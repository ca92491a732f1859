"""Better formulas for the functions that Paddle composes in Python, from its own ops alone."""
