"""Draw candidates at random, keep those that reach the target, and plot them."""
