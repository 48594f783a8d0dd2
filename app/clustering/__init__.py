"""Clustering maths that several analyses share."""
