"""Running methods side by side, and presenting the outcome."""
