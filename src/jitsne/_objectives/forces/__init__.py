"""The forces on the points of a map: attraction, and four ways to sum repulsion."""
