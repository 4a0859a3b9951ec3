"""The inverted file: rows in k-means cells, of which a query scans the nearest."""
