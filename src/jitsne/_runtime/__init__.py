"""What every stage runs on: compiling, vectors, threads, memory, progress and types."""
