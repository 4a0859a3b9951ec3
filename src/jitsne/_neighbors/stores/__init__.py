"""How the rows of a search are stored, and the kernels that scan each store."""
