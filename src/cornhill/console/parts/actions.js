// An action is a button that calls a route. It is declared as data:
//
//   label    the button's text
//   title    (values) => its dialog's heading, if not the label
//   route    such as "PUT /v1/admin/limits"
//   fields   what a dialog asks for first; with none, there is no dialog
//   more     true to offer the route's other fields too, as replacing a whole record needs
//   given    (row) => values to send, and to fill the fields with; by default the row itself
//   asks     (values) => a question, if it is dangerous
//   tells    (answer) => what to show until it is dismissed
//   says     (answer) => a sentence to show for a moment
//   when     (row) => whether the row offers it
//
// One that has `run` in place of `route` just calls that with the row.

import { call } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import { refusal } from "../lib/http.js";
import { announceChange } from "../lib/pacing.js";
import { describe } from "../lib/routes.js";
import { mayCall } from "../lib/session.js";
import { confirm, dialog, tell } from "./dialog.js";
import { fieldsOf, form, submitting } from "./form.js";
import { explain, toast } from "./notices.js";

export const permitted = (actions = []) =>
  actions.filter((each) => each.run || mayCall(each.route));

/** For `given`. The id is made as the dialog opens, so sending it again does nothing twice. */
export const withNewId = (values) => ({ ...values, id: crypto.randomUUID() });

/** `row` gives the record that it acts on. */
export const actionButton = (action, row) => button(action.label, () => begin(action, row()));

/** The column that holds each row's buttons. */
export function actionColumn(actions) {
  return {
    label: "",
    className: "actions",
    value: (row) => actions.map((action) => action.when?.(row) ?? true),
    draw: (offered, _, latest) =>
      actions.map((each, i) => offered[i] && actionButton(each, latest)),
  };
}

async function begin(action, row) {
  if (action.run) return action.run(row);
  const given = action.given?.(row) ?? row;
  if (action.fields) return askFor(action, given);
  try {
    await perform(action, given);
  } catch (error) {
    tell(action.label, explain(refusal(error)));
  }
}

function askFor(action, given) {
  const { summary, fields: known } = describe(action.route);
  const fields = fieldsOf(action.route, action.fields);
  const others = known.filter((field) => !fields.some(({ name }) => name === field.name));
  const entry = form(fields, given, action.more ? others : []);
  const outcome = h("div");
  dialog(action.title?.(given) ?? action.label, (close) => {
    async function submit() {
      try {
        if (await perform(action, { ...given, ...entry.read() })) close();
      } catch (error) {
        fill(outcome, explain(refusal(error)));
      }
    }
    const buttons = h("footer", button("Go back", close), h("button.primary", "Apply"));
    return [
      h("p.quiet", summary.replaceAll("`", "")),
      submitting(submit, entry.node, h(".ending", outcome, buttons)),
    ];
  });
}

/** Answers whether it was done. */
async function perform(action, values) {
  const question = action.asks?.(values);
  if (question && !(await confirm(action.label, question))) return false;
  const answer = await call(action.route, values).finally(announceChange);
  if (action.tells) tell(action.label, action.tells(answer));
  else toast(action.says?.(answer) ?? `${action.label}: done.`);
  return true;
}
