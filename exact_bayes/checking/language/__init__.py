"""Claims as terms: reading them, their domains, their calculus and their values."""
