"""The venue that tests and simulations get by default: BTC-USD and BTC-PERP, with no fees."""

from importlib import resources

SANDBOX = resources.files(__package__).joinpath("sandbox.toml").read_text()
