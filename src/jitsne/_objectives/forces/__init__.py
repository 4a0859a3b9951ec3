"""The forces on the points of a map: attraction, and three ways to sum repulsion."""
