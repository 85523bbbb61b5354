"""Option models, the volatility surface and scenario arrays: the only place for floats.

Each formula is one plain function of floats. A scalar call runs it as the package was built, and
`kernels` compiles it for arrays, so NumPy and Numba are imported only when they are needed.
"""

from cornhill.pricing.options import Valuation, implied_vol, price, value

__all__ = ["Valuation", "implied_vol", "price", "value"]
