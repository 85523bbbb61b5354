// What /openapi.json says of each route. Forms are drawn from it, so they cannot drift.

import { send } from "./http.js";

let api;

export async function loadRoutes() {
  api = await send("GET", "/openapi.json");
}

/** A route's policy `action`, its `summary` and the `fields` that it takes. */
export function describe(route) {
  const [method, path] = route.split(" ");
  const operation = api.paths[path][method.toLowerCase()];
  const parameters = operation.parameters
    .filter((each) => each.in !== "header")
    .map((each) => field(each.name, each.in, each.required, each.schema));
  const body = resolve(operation.requestBody?.content["application/json"]?.schema ?? {});
  const properties = Object.entries(body.properties ?? {}).map(([name, schema]) =>
    field(name, "body", body.required.includes(name), schema),
  );
  const { summary, "x-action": action } = operation;
  return { method, path, summary, action, fields: [...parameters, ...properties] };
}

function field(name, place, isRequired, schema) {
  const shapes = (schema.anyOf ?? [schema]).filter((each) => each.type !== "null").map(resolve);
  const options = shapes[0].enum ?? resolve(shapes[0].items ?? {}).enum;
  const kind = kindOf(name, shapes, schema.default);
  return { name, place, isRequired, kind, options, fallback: schema.default };
}

function kindOf(name, [shape, ...others], fallback) {
  if (shape.type === "array" && resolve(shape.items).enum) return "choices";
  if (shape.enum) return "choice";
  if (shape.format === "decimal") return "decimal";
  if (shape.type === "string") return isTime(name) ? "time" : "text";
  if (others.length || ["array", "object"].includes(shape.type)) return "json";
  if (shape.type === "boolean") return fallback === null ? "maybe" : "flag";
  return shape.type === "integer" ? "integer" : "json";
}

/** The document gives a time no format of its own. */
const isTime = (name) => /^(to|start|end|expiry|expire_at|valid_until)$/.test(name);

const resolve = (schema) => api.components.schemas[schema.$ref?.split("/").pop()] ?? schema;
