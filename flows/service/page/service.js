// Calls of the service. Its addresses are relative, so that a proxy may serve it under any path.

async function answerTo(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The service does not answer. Is it still running?");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.error ?? `The service answered ${response.status}.`);
  return answer;
}

export function get(path) {
  return answerTo(path);
}

export function post(path, fields) {
  const all = { ...fields, api_key: document.getElementById("key").value.trim() };
  if (!fields.file) {
    const headers = { "Content-Type": "application/json" };
    return answerTo(path, { method: "POST", headers, body: JSON.stringify(all) });
  }
  const body = new FormData();
  for (const [name, value] of Object.entries(all)) body.append(name, value);
  return answerTo(path, { method: "POST", body });
}
