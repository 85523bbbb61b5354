// FIX sessions, and the newest messages of all of them or of the one under `#/fix/KEY`.

import { either, id, kind, link, number, text, time, word } from "../parts/columns.js";
import { list } from "../parts/views.js";

const yes = kind("", (isSo) => (isSo ? "Yes" : "No"));

const sessions = list({
  title: "FIX sessions",
  route: "GET /v1/admin/fix/connections",
  key: ["key"],
  columns: [
    link("fix")("key"),
    either("address", "connected", "away"),
    id("account"),
    text("address"),
    time("logged_on_at", "Logged on"),
    number("next_inbound", "Next in"),
    number("next_outbound", "Next out"),
    yes("drop_copy"),
    yes("cancel_on_disconnect", "Cancels on loss"),
  ],
  empty: "Nobody has logged on over FIX.",
});

const messages = list({
  title: "Messages",
  route: "GET /v1/admin/fix/messages",
  query: (key) => ({ key }),
  filters: ["key"],
  columns: [time("time"), id("key"), word("direction"), kind("prose.wire", String)("text")],
  empty: "No messages since the server started.",
});

export const fix = {
  path: "fix",
  title: "FIX",
  needs: "participants:read",
  views: [sessions, messages],
};
