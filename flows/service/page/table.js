// The list of rows, in the chosen order. Of a long sheet, only as many are made as are scrolled to.

import { Row } from "./row.js";
import { byId, counted } from "./text.js";

const STEP = 100;
let sheet;
let ordered = [];
let count = STEP;

export function showSheet(next) {
  if (next !== sheet) count = STEP;
  sheet = next;
  ordered = [...sheet.entries];
  if (byId("order").value === "confidence") ordered.sort((a, b) => a.trust - b.trust);
  showRows();
  for (const entry of ordered.slice(0, count)) entry.row.show();
  byId("title").textContent = sheet.title;
  byId("tools").hidden = !ordered.length && !document.body.classList.contains("has-file");
  byId("help").hidden = !ordered.length;
  showProgress();
}

function showRows() {
  const rows = ordered.slice(0, count).map((entry) => (entry.row ??= new Row(entry, sheet, after)).element);
  const list = byId("rows");
  // Rows that stay in place are not touched, or the one that is being edited would lose the cursor.
  const wanted = new Set(rows);
  for (const row of [...list.children]) if (!wanted.has(row)) row.remove();
  rows.forEach((row, at) => list.children[at] === row || list.insertBefore(row, list.children[at] ?? null));
  byId("more").hidden = count >= ordered.length;
}

export function showProgress() {
  const some = (test) => sheet.entries.filter(test).length;
  const waiting = some((entry) => !entry.text && !entry.failure && !entry.correction && entry.at === undefined);
  const done = `${some((entry) => entry.isDone).toLocaleString("en")} of ${counted(ordered.length, "row")} done`;
  byId("progress").textContent = waiting ? `Translating ${counted(waiting, "row")}…` : done;
  byId("discard").hidden = !some((entry) => entry.correction);
}

// The entries that follow one, as they are shown.
function after(entry, most) {
  const next = ordered.indexOf(entry) + 1;
  if (next >= count) showMore(next);
  return ordered.slice(next, next + most);
}

function showMore(least = count) {
  count = least + STEP;
  showRows();
}

export function goTo(entry) {
  if (ordered.indexOf(entry) >= count) showMore(ordered.indexOf(entry));
  entry.row.focus();
}

new IntersectionObserver(([more]) => more.isIntersecting && showMore(), { rootMargin: "600px" }).observe(byId("more"));
