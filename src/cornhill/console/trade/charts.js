// A market's two charts: candles with volume, and the book's depth.

import { call } from "../lib/api.js";
import { compare } from "../lib/decimal.js";
import { h } from "../lib/dom.js";
import { Refusal } from "../lib/http.js";
import { chart, faded } from "../parts/chart.js";
import { form } from "../parts/form.js";
import { panel } from "../parts/panel.js";

const INTERVALS = ["1m", "5m", "15m", "1h", "4h", "1d"];
const PIXELS_A_CANDLE = 7;
const DEPTH = 200;

export const candleChart = (symbol) => (signal) => {
  const choice = form([{ name: "interval", kind: "buttons", options: INTERVALS }], {
    interval: "15m",
  });
  const drawing = chart(signal, `Candles of ${symbol}`, plotCandles);
  const box = panel("", h(".choice", { onchange: () => refresh() }, choice.node), drawing.node);
  const refresh = box.follow(signal, 3000, async () => {
    const limit = Math.min(
      Math.max(Math.floor(drawing.node.clientWidth / PIXELS_A_CANDLE), 40),
      300,
    );
    const query = { symbol, limit, newest_first: true, ...choice.read() };
    await drawing.show((await call("GET /v1/markets/{symbol}/candles", query)).items);
  });
  return box.node;
};

export const depthChart = (feed) => (signal) => {
  const drawing = chart(signal, "The book's depth", plotDepth);
  const box = panel("", null, drawing.node);
  box.follow(signal, 500, async () => {
    if (!feed.isFresh) throw new Refusal({ title: "The book is stale" });
    await drawing.show({ bids: feed.bids.top(DEPTH), asks: feed.asks.top(DEPTH) });
  });
  return box.node;
};

function plotCandles(candles, colours) {
  const each = (name) => candles.map((candle) => candle[name]);
  const look = (color) => ({ line: { color, width: 1 }, fillcolor: color });
  const toneOf = ({ open, close }) => (compare(close, open) < 0 ? colours.down : colours.up);
  const prices = {
    type: "candlestick",
    name: "",
    x: each("time"),
    ...Object.fromEntries(["open", "high", "low", "close"].map((name) => [name, each(name)])),
    increasing: look(colours.up),
    decreasing: look(colours.down),
    whiskerwidth: 0,
  };
  const volumes = {
    type: "bar",
    x: each("time"),
    y: each("volume"),
    yaxis: "y2",
    marker: { color: candles.map((candle) => faded(toneOf(candle), 0.35)), line: { width: 0 } },
    hovertemplate: "Volume %{y}<extra></extra>",
  };
  const layout = {
    hovermode: "x",
    xaxis: { type: "date", rangeslider: { visible: false }, anchor: "y2" },
    yaxis: { domain: [0.2, 1] },
    yaxis2: { domain: [0, 0.16], type: "linear", visible: false },
  };
  return { traces: candles.length ? [prices, volumes] : [], layout };
}

function plotDepth({ bids, asks }, colours) {
  const trace = (levels, color) => ({
    x: levels.map((level) => level.price),
    y: levels.map((level) => level.total),
    mode: "lines",
    line: { color, shape: "hv", width: 1.5 },
    fill: "tozeroy",
    fillcolor: faded(color, 0.15),
    hovertemplate: "%{y} to %{x}<extra></extra>",
  });
  const traces = [trace(bids, colours.up), trace(asks, colours.down)];
  const layout = { xaxis: { type: "linear", tickformat: ",~f" } };
  return { traces: bids.length + asks.length ? traces : [], layout };
}
