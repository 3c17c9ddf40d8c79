// Messages at the foot of the window, which are in view wherever the page is scrolled to.

import { byId } from "./text.js";

const SHOWN_MILLISECONDS = 8000;
let timer;

// One about work that is under way stays until the next.
export function tell(message) {
  clearTimeout(timer);
  byId("status").textContent = message;
  if (message && !message.endsWith("…")) timer = setTimeout(tell, SHOWN_MILLISECONDS, "");
}

export function warn(message) {
  byId("error").textContent = message;
}

// Runs what the user has asked for, and shows why if it fails.
export async function attempt(work) {
  warn("");
  try {
    await work();
  } catch (error) {
    tell("");
    warn(error.message);
  }
}

byId("error").addEventListener("click", () => warn(""));
