"""Readers that turn files into arrays, and what is done to those arrays before a model sees them."""
