"""Real runs with a typed rule, in any of the three APIs, and the faults that are planted into them."""
