"""The live service: the loop that polls the sources, and its HTTP routes."""
