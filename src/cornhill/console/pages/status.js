// The venue's health, and what /metrics says of latency and refusals since the server started.

import { call } from "../lib/api.js";
import { multiply } from "../lib/decimal.js";
import { chart } from "../parts/chart.js";
import { either, number, text, time, word } from "../parts/columns.js";
import { beside, panel } from "../parts/panel.js";
import { list, summary } from "../parts/views.js";

const METRICS = "GET /metrics";
const LATENCY_WINDOW_MS = 60_000;

const health = summary({
  title: "Status",
  route: "GET /v1/admin/status",
  columns: [
    time("time", "Exchange time"),
    either("is_leader", "leader", "follower", "This node"),
    number("sequence"),
    number("queue_room"),
    either("store_up", "up", "down", "Store"),
    number("store_lag"),
    number("bus_lag"),
    number("audit_lag"),
    number("dead_letters"),
    number("subscribers"),
    number("private_sockets"),
    number("publishing_errors"),
    number("pricing_errors"),
    number("observations_dropped"),
  ],
  actions: [
    {
      label: "Take a snapshot",
      route: "POST /v1/admin/snapshot",
      says: ({ sequence }) => `The snapshot holds everything to sequence ${sequence}.`,
    },
  ],
});

const server = summary({
  title: "Server",
  route: "GET /v1/health",
  columns: [
    text("build"),
    text((each) => (each.compiled ? "Compiled" : "Interpreted"), "Code"),
    number("active_connections", "Connections"),
  ],
  actions: [
    {
      label: "Hand over",
      route: "POST /v1/admin/handover",
      fields: [{ name: "to", kind: "text", label: "To the follower at", hint: "The least busy" }],
      asks: () => "Pass the lead of this cluster to another node? Private sockets reconnect.",
      says: ({ leader }) => `${leader} now leads.`,
    },
  ],
});

const orders = list({
  title: "Commands on orders",
  route: METRICS,
  rows: (metrics) =>
    [...Map.groupBy(samples(metrics, "orders_total"), (sample) => sample.kind)].map(
      ([id, counts]) => ({ id, ...Object.fromEntries(counts.map((c) => [c.outcome, c.value])) }),
    ),
  columns: [word("id", "Kind"), number("accepted"), number("repeated"), number("rejected")],
});

const refusals = list({
  title: "Refusals",
  route: METRICS,
  rows: (metrics) => samples(metrics, "rejections_total").sort((a, b) => b.value - a.value),
  key: ["code"],
  columns: [text("code"), number("value", "Count")],
  empty: "Nothing has been refused.",
});

/** The metric counts from the server's start, so the chart takes the difference of two readings. */
function latency(signal) {
  const drawing = chart(signal, "Commands by latency", plotLatency);
  const box = panel("Latency from a command to its sync, in the past minute", null, drawing.node);
  let readings = [];
  box.follow(signal, 2000, async () => {
    const buckets = samples(await call(METRICS), "order_latency_seconds_bucket");
    const isRecent = (each) => each.at > Date.now() - LATENCY_WINDOW_MS;
    const isThisRun = (each) => each.buckets.at(-1).value <= buckets.at(-1).value;
    readings = [...readings.filter(isRecent).filter(isThisRun), { at: Date.now(), buckets }];
    const first = readings[0].buckets;
    await drawing.show(buckets.map(({ le, value }, i) => ({ le, value: value - first[i].value })));
  });
  return box.node;
}

/** Each bucket counts those before it too. */
function plotLatency(buckets, colours) {
  const name = ({ le }) => (le === "+Inf" ? "Slower" : `≤ ${multiply(le, "1000")} ms`);
  const counts = buckets.map((bucket, index) => bucket.value - (buckets[index - 1]?.value ?? 0));
  const bars = {
    type: "bar",
    x: buckets.map(name),
    y: counts,
    marker: { color: colours.accent, line: { width: 0 } },
    hovertemplate: "%{y} commands<extra></extra>",
  };
  return {
    traces: buckets.at(-1).value ? [bars] : [],
    layout: { bargap: 0.35, yaxis: { rangemode: "nonnegative" } },
  };
}

/** A metric's samples, each as its labels and its `value`. */
function samples(metrics, name) {
  const lines = metrics.matchAll(new RegExp(`^cornhill_${name}{(.*)} (.*)$`, "gm"));
  return [...lines].map(([, labels, value]) => ({
    ...Object.fromEntries([...labels.matchAll(/(\w+)="(.*?)"/g)].map((match) => match.slice(1))),
    value: Number(value),
  }));
}

export const status = {
  path: "status",
  title: "Status",
  needs: "venue:read",
  views: [health, latency, beside(orders, refusals), server],
};
