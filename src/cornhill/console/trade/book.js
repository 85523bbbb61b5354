// One side of an order book. A change costs a binary search, and reading the top costs its length.

import { add, sign, toUnits } from "../lib/decimal.js";

export class BookSide {
  /** Worst first, since most changes are near the best. Each is `{ rank, price, quantity }`. */
  #levels = [];
  #direction;

  constructor(isBids) {
    this.#direction = isBids ? 1n : -1n;
  }

  /** `levels` come best first, as the API sends them. */
  replace(levels) {
    this.#levels = levels.map((level) => this.#ranked(level)).reverse();
  }

  /** A quantity of 0 deletes its level. */
  change(levels) {
    for (const level of levels.map((each) => this.#ranked(each))) {
      const index = this.#place(level.rank);
      const replaced = this.#levels[index]?.rank === level.rank ? 1 : 0;
      this.#levels.splice(index, replaced, ...(sign(level.quantity) ? [level] : []));
    }
  }

  /** The best levels, each with the `total` quantity at its price or better. */
  top(count) {
    let total = "0";
    return this.#levels
      .slice(-count)
      .reverse()
      .map(({ price, quantity }) => ({ price, quantity, total: (total = add(total, quantity)) }));
  }

  #ranked([price, quantity]) {
    return { rank: toUnits(price) * this.#direction, price, quantity };
  }

  #place(rank) {
    let [low, high] = [0, this.#levels.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#levels[middle].rank < rank) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
