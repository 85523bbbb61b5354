// One market's book and latest trades, kept current by the public socket.
//
// A gap in `seq` starts the socket afresh. While there is no socket, the book is read over HTTP
// each second, which also serves a venue whose market data needs a token.

import { call } from "../lib/api.js";
import { refusal } from "../lib/http.js";
import { painter, poll } from "../lib/pacing.js";
import { stayConnected } from "../lib/socket.js";
import { BookSide } from "./book.js";

const KEPT_TRADES = 40;
const POLLED_DEPTH = 200;
const POLL_MS = 1000;

export class Feed {
  bids = new BookSide(true);
  asks = new BookSide(false);
  /** Newest first. */
  trades = [];
  isFresh = false;
  #symbol;
  #seq = null;
  #isMissingTrades = true;
  #watchers = [];
  #changed;

  constructor(signal, symbol) {
    this.#symbol = symbol;
    this.#changed = painter(signal, () => this.#watchers.forEach((watcher) => watcher()));
    poll(signal, POLL_MS, () => this.#fillIn().catch((error) => this.#fail(error)));
    stayConnected(signal, {
      path: () => "/v1/ws/market",
      greeting: { op: "subscribe", symbols: [symbol] },
      hear: (message) => this.#hear(message),
      lose: () => this.#lose(),
    });
  }

  /** `watcher` runs after changes, at most ten times a second however many there are. */
  watch(watcher) {
    this.#watchers.push(watcher);
  }

  #hear(message) {
    if (message.type === "error") return false;
    if (message.seq === undefined) return true;
    if (message.type !== "snapshot" && message.seq !== this.#seq + 1) return false;
    this.#seq = message.seq;
    if (message.type === "snapshot") {
      this.#isMissingTrades = true;
      this.#takeBook(message);
    } else if (message.type === "book") {
      this.bids.change(message.bids);
      this.asks.change(message.asks);
    } else {
      this.#takeTrades([message]);
    }
    this.#changed();
    return true;
  }

  #lose() {
    if (this.#seq !== null) this.isFresh = false;
    this.#seq = null;
    this.#changed();
  }

  /** Reads what the socket has not brought. */
  async #fillIn() {
    const symbol = this.#symbol;
    if (this.#seq === null) {
      const book = await call("GET /v1/markets/{symbol}/book", { symbol, depth: POLLED_DEPTH });
      if (this.#seq === null) this.#takeBook(book);
    }
    if (this.#isMissingTrades) {
      const wasStreaming = this.#seq !== null;
      const query = { symbol, newest_first: true, limit: KEPT_TRADES };
      this.#takeTrades((await call("GET /v1/markets/{symbol}/trades", query)).items);
      this.#isMissingTrades = !wasStreaming;
    }
    this.#changed();
  }

  #fail(error) {
    refusal(error);
    if (this.#seq === null) this.isFresh = false;
    this.#changed();
  }

  #takeBook({ bids, asks }) {
    this.bids.replace(bids);
    this.asks.replace(asks);
    this.isFresh = true;
  }

  #takeTrades(trades) {
    const byId = new Map([...trades, ...this.trades].map((trade) => [trade.trade_id, trade]));
    this.trades = [...byId.values()].sort((a, b) => b.trade_id - a.trade_id).slice(0, KEPT_TRADES);
  }
}
