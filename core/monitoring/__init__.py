"""How often readers agree with the model, and whether its input drifts."""
