"""Option models, the volatility surface and scenario arrays: the only place for floats."""
