"""Integrate, sample and estimate densities that belong to no conjugate family."""
