"""Models that learn from examples without labels, most of which can then make up new ones."""
