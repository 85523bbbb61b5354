// The views that most pages are made of. Each is declared as data:
//
//   title       its heading
//   route       what it keeps reading; a user who may not is not shown it
//   query       (the page's argument) => values for the route
//   columns     see columns.js
//   actions     buttons in its header; see actions.js

import { call } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { mayCall } from "../lib/session.js";
import { actionButton, actionColumn, permitted } from "./actions.js";
import { fieldsOf, form } from "./form.js";
import { panel } from "./panel.js";
import { figures, table } from "./table.js";

const PAUSE_MS = 2000;
const PAGE_ROWS = 50;

/** One record, as figures. */
export const summary = (spec) => (signal, argument) => {
  if (!mayCall(spec.route)) return null;
  const query = spec.query?.(argument);
  const shown = figures(spec.columns);
  let record = {};
  const tools = permitted(spec.actions).map((action) => actionButton(action, () => record));
  const box = panel(spec.title, tools, shown.node);
  box.follow(signal, PAUSE_MS, async () => shown.show((record = await call(spec.route, query))));
  return box.node;
};

/**
 * A page of rows at a time, newest first where the route can, so its cost never grows with history.
 *
 *   key         the fields that tell rows apart; by default `id`
 *   rows        (answer) => the rows, if they are not its `items`
 *   read        (query) => the answer, in place of just calling the route
 *   filters     fields of the route's query
 *   rowActions  buttons on each row
 *   empty       what to say when there are no rows
 */
export const list = (spec) => (signal, argument) => {
  if (!mayCall(spec.route)) return null;
  const query = spec.query?.(argument) ?? {};
  const rowActions = permitted(spec.rowActions);
  const columns = rowActions.length ? [...spec.columns, actionColumn(rowActions)] : spec.columns;
  const key = (row) => JSON.stringify((spec.key ?? ["id"]).map((name) => row[name]));
  const rows = table(columns, key, spec.empty ?? "None.");
  const fields = fieldsOf(spec.route, spec.filters ?? []).map((each) => ({ hint: "Any", ...each }));
  const filters = form(fields, query);
  const pages = pager(() => refresh());
  const chosen = () => ({ ...query, ...filters.read() });
  const tools = permitted(spec.actions).map((action) => actionButton(action, chosen));
  const filtering = spec.filters && h(".filters", { oninput: pages.rewind }, filters.node);
  const box = panel(spec.title, [filtering, tools], rows.node, pages.node);

  const read = spec.read ?? ((values) => call(spec.route, values));
  const wanted = () => ({ ...chosen(), after: pages.cursor() });
  const refresh = box.follow(signal, spec.pauseMs ?? PAUSE_MS, async () => {
    const asked = wanted();
    const answer = await read({ limit: PAGE_ROWS, newest_first: true, ...asked });
    const found = await (spec.rows?.(answer) ?? answer.items);
    if (JSON.stringify(asked) !== JSON.stringify(wanted())) return; // the user has moved on
    rows.show(found);
    pages.offer(answer.next);
  });
  return box.node;
};

/** Remembers the cursors that led here, since the API only pages onward. */
function pager(onTurn) {
  let trail = [];
  let next = null;
  const place = h("span.quiet");
  const back = button("Previous", () => turn(trail.slice(0, -1)));
  const onward = button("Next", () => next && turn([...trail, next]));
  const node = h("footer.pager", { hidden: true }, place, back, onward);

  function turn(cursors) {
    [trail, next] = [cursors, null];
    onTurn();
  }

  function offer(cursor) {
    next = cursor;
    [back.disabled, onward.disabled] = [!trail.length, !next];
    node.hidden = back.disabled && onward.disabled;
    place.textContent = `Page ${trail.length + 1}`;
  }

  return { node, offer, cursor: () => trail.at(-1), rewind: () => turn([]) };
}
