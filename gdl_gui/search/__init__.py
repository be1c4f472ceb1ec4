"""Nearest neighbours under the geodesic distance."""
