"""Learned decoders, their trainer and their weights."""
