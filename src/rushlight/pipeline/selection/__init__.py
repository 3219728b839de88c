"""Choosing a model: cross-validation, a search for settings, learning curves, and bias against variance."""
