"""Neighbours from scikit-learn, pynndescent or the distances that the user has."""
