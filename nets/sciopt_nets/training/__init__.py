"""The one trainer of all our networks."""
