"""The one training loop, the models that it trains, and what it returns."""
