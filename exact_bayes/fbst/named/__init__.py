"""Named tests. Each supplies a posterior and a closed s*, and the general machinery does the rest."""
