"""Alert rules, their states, and when they are evaluated."""
