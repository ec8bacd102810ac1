"""Window specifications, and batched access to the inputs and targets of each forecast origin."""
