"""Backorder prediction: which parts will run out, how likely that is, and why."""
