"""Judging measurements and reconstructions."""
