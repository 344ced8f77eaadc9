"""Named laws. Each is its spellings, its support, its density and the closed forms it has."""
