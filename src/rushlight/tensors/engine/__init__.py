"""Deferred execution: values, the tape that records operations on them, and what runs a tape."""
