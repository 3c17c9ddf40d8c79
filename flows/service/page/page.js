// The page: a source text or a file, and a row for each line's translation.

import { Row } from "./row.js";
import { get, post } from "./service.js";
import { directionOf, element } from "./text.js";

const MOST_LINES = 500;

const byId = (id) => document.getElementById(id);
const edited = new Map(); // Rows with corrections outlive a change of the source, and its undoing.
let settings, pairs, timer;
let rows = [];
let round = 0;

function pair() {
  return pairs[byId("pair").selectedIndex];
}

// Runs `work`, and shows why if it fails.
async function attempt(work) {
  byId("error").textContent = "";
  try {
    await work();
  } catch (error) {
    byId("error").textContent = error.message;
    byId("status").textContent = "";
  }
}

function nameOf({ pair, source }) {
  return JSON.stringify([pair, source]);
}

function layOut(lines) {
  for (const row of rows) if (row.isUnsaved) edited.set(nameOf(row), row);
  const spare = Map.groupBy(new Set([...rows, ...edited.values()]), nameOf);
  rows = lines.map((source) => {
    const known = spare.get(nameOf({ pair: pair(), source }))?.shift();
    return known ?? new Row(source, pair(), settings.suggestions);
  });
  rows.forEach((row, at) => {
    row.box.ariaLabel = rows.length > 1 ? `Translation of line ${at + 1}` : "Translation";
  });
  const [list, shown] = [byId("rows"), rows.map((row) => row.element)];
  if (shown.length !== list.children.length || shown.some((each, at) => each !== list.children[at])) {
    list.replaceChildren(...shown);
  }
  byId("empty").hidden = rows.length > 0;
  byId("copy").hidden = byId("help").hidden = !rows.length;
}

async function translate() {
  const mine = ++round;
  const lines = byId("source").value.split("\n").map((line) => line.trim()).filter(Boolean);
  layOut(lines.slice(0, MOST_LINES));
  Object.assign(byId("source"), { lang: pair().source, dir: directionOf(lines.join("")) });
  byId("status").textContent = "Translating…";
  for (const row of rows) {
    if (!row.isLoaded) await row.load();
    if (mine !== round) return;
  }
  byId("status").textContent = "";
  rows[0]?.showMatches();
  if (lines.length > MOST_LINES) {
    throw new Error(`Only the first ${MOST_LINES} lines are shown. Translate the text as a file.`);
  }
}

// A lesson may mend the lines below it too.
function translateAfter(saved) {
  for (const row of rows.slice(rows.indexOf(saved) + 1)) row.isLoaded = row.isUnsaved;
  attempt(translate);
}

async function translateFile(file) {
  const link = byId("download");
  link.hidden = true;
  byId("status").textContent = `Translating ${file.name}…`;
  const { translatedFileUrl } = await post("translate_file", { ...pair(), file });
  link.href = translatedFileUrl.slice(translatedFileUrl.lastIndexOf("download_file/"));
  link.replaceChildren("Download the translation of ", element("bdi", file.name));
  link.hidden = false;
  link.focus();
  byId("status").textContent = "The file is translated. Its link lasts for half an hour.";
}

// With the source's blank lines and indentation.
async function copy() {
  const texts = rows.map((row) => row.text);
  const text = byId("source").value.replace(/\S([^\n]*\S)?/g, () => texts.shift() ?? "");
  await navigator.clipboard.writeText(text);
  byId("status").textContent = "Copied.";
}

function listen() {
  for (const id of ["source", "key"]) {
    byId(id).addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(attempt, settings.frontendTimeout, translate);
    });
  }
  byId("pair").addEventListener("change", () => attempt(translate));
  byId("rows").addEventListener("saved", (event) => translateAfter(event.detail));
  byId("copy").addEventListener("click", () => attempt(copy));
  byId("choose").addEventListener("click", () => byId("file").click());
  byId("file").addEventListener("change", ({ target }) => {
    const [file] = target.files;
    if (file) attempt(() => translateFile(file)).then(() => (target.value = ""));
  });
  for (const kind of ["dragover", "dragleave", "drop"]) {
    addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", kind === "dragover");
      if (kind !== "drop") return;
      const [file, another] = event.dataTransfer.files;
      if (another) byId("error").textContent = "Drop one file at a time.";
      else attempt(() => translateFile(file));
    });
  }
  addEventListener("beforeunload", (event) => {
    if (settings.suggestions && rows.some((row) => row.isUnsaved)) event.preventDefault();
  });
}

async function start() {
  let languages;
  [settings, languages] = await Promise.all([get("frontend/settings"), get("languages")]);
  const names = new Map(languages.map(({ code, name }) => [code, name]));
  pairs = languages.flatMap(({ code, targets }) => targets.map((target) => ({ source: code, target })));
  const titles = pairs.map(({ source, target }) => `${names.get(source)} → ${names.get(target)}`);
  byId("pair").append(...titles.map((title) => element("option", title)));
  byId("key-field").hidden = !settings.keyRequired;
  byId("can-save").hidden = !settings.suggestions;
  byId("cannot-save").hidden = settings.suggestions;
  byId("file").accept = settings.supportedFilesFormat.join();
  byId("formats").textContent = `Files: ${settings.supportedFilesFormat.join(" ")}`;
  // Plain HTTP to another machine has no clipboard.
  if (!navigator.clipboard) byId("copy").style.display = "none";
  listen();
  await translate();
}

attempt(start);
