"""The registry of methods, and the one driver that runs them."""
