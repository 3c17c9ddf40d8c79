// Calls of the service. Its addresses are relative, so that a proxy may serve it under any path.

import { byId } from "./text.js";

// A refusal is thrown as an error with its `status` and the other fields of its answer.
async function respond(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The service does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const { error, ...more } = await response.json().catch(() => ({}));
  const { status } = response;
  throw Object.assign(new Error(error ?? `The service answered ${status}.`), { status, ...more });
}

export async function get(path) {
  return (await respond(path)).json();
}

export function codesOf([source, target]) {
  return { source: source.code, target: target.code };
}

export function send(path, pair, fields = {}, signal = null) {
  const all = { ...codesOf(pair), api_key: byId("key").value.trim(), ...fields };
  if (!fields.file) {
    const headers = { "Content-Type": "application/json" };
    return respond(path, { method: "POST", headers, body: JSON.stringify(all), signal });
  }
  const body = new FormData();
  for (const [name, value] of Object.entries(all)) body.append(name, value);
  return respond(path, { method: "POST", body, signal });
}

export async function post(...call) {
  return (await send(...call)).json();
}
