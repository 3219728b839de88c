"""Types, primitives, derivative rules and graph rewrites. Pure data and functions."""
