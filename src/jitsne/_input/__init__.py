"""From what the user passes to one checked record."""
