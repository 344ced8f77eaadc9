"""Named tests. Each supplies a posterior and a closed s*, and shared code does the rest."""
