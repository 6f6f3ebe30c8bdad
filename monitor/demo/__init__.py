"""`monitor demo`: a real model on real data, watched by the real service."""
