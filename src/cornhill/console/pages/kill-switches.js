// Kill switches: those that are on, and throwing another.

import { badge, prose, word } from "../parts/columns.js";
import { list } from "../parts/views.js";

const SCOPES = ["trader", "account", "connection", "customer", "venue"];

const target = ({ scope, id }) => (scope === "venue" ? "the whole venue" : `the ${scope} ${id}`);

const switches = list({
  title: "Kill switches",
  route: "GET /v1/admin/kill-switches",
  key: ["scope", "id"],
  columns: [word("scope"), prose("id"), badge(() => "halted", "State")],
  actions: [
    {
      label: "Stop trading",
      route: "POST /v1/admin/kill-switches/on",
      fields: [
        { name: "scope", options: SCOPES },
        { name: "id", hint: "Empty for the venue" },
      ],
      asks: (each) => `Cancel every order of ${target(each)}, and refuse new ones?`,
      says: (each) => `Stopped ${target(each)}. Orders cancelled: ${each.cancelled_orders}.`,
    },
  ],
  rowActions: [
    {
      label: "Turn off",
      route: "POST /v1/admin/kill-switches/off",
      asks: (each) => `Let ${target(each)} trade again?`,
    },
  ],
  empty: "No kill switch is on.",
});

export const killSwitches = {
  path: "kill-switches",
  title: "Kill switches",
  needs: "kill-switches:read",
  views: [switches],
};
