"""What every stage runs on: compiling, vectors, threads, progress and types."""
