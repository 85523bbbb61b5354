"""What the bots believe a market is worth: a random walk that is drawn back to a usual price."""

import math
from random import Random

from cornhill.core.book.book import Book
from cornhill.model.terms import Side

YEAR_SECONDS = 365 * 86_400
REVERSION_SECONDS = 2 * 86_400
"""The time in which a departure from the usual price shrinks by a factor of e."""


class FairValue:
    """An Ornstein-Uhlenbeck process in the price's logarithm. It begins at the last trade."""

    def __init__(
        self, book: Book, usual_pips: int, volatility: float, seconds: float, random: Random
    ) -> None:
        """`volatility` is yearly, and `seconds` the length of one step."""
        self.symbol = book.market.symbol
        self._book = book
        self._usual_pips = usual_pips
        self._seconds = seconds
        self._random = random
        self._decay = math.exp(-seconds / REVERSION_SECONDS)
        self._noise = volatility * math.sqrt(seconds / YEAR_SECONDS)
        self._departure = math.log((book.reference_pips or usual_pips) / usual_pips)

    @property
    def pips(self) -> float:
        """Never more than halfway to the edge of the price band.

        If users drive the last trade far away, the band refuses every order that could trade at
        the true value. From inside it, the bots walk the price back.
        """
        book, pips = self._book, self._usual_pips * math.exp(self._departure)
        last = book.reference_pips
        lowest, highest = book.band_edge(Side.SELL, last), book.band_edge(Side.BUY, last)
        if not highest:
            return pips
        return min(max(pips, (lowest + last) / 2), (highest + last) / 2)

    def price(self) -> float:
        """In whole units of the quote, such as dollars."""
        pip = self._book.market.pip
        return self.pips * pip.scaled_size / pip.scale

    def act(self) -> None:
        self._departure = self._random.gauss(self._departure * self._decay, self._noise)

    def pause(self) -> float:
        return self._seconds
