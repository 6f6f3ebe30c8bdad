"""From bytes to outcomes: sources, formats, fields and decoding."""
