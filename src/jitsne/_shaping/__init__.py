"""What shapes a map beside its affinities: an outline, anchors, a finished start."""
