"""A normal form for terms, and the solver that decides relations between normal forms."""
