"""Classes, count tables, windows, metric formulas and `Monitor`. No I/O."""
