// The page: it opens a text or a file as a sheet, and ties the controls to that.

import { Corrections } from "./corrections.js";
import { FileSheet } from "./file.js";
import { allowLearning, showLessons } from "./lessons.js";
import { TextSheet } from "./lines.js";
import { attempt, tell } from "./notices.js";
import { get } from "./service.js";
import { read, readDesk, write, writeDesk } from "./store.js";
import { goTo, showProgress, showSheet } from "./table.js";
import { byId, element } from "./text.js";

const FIELDS = ["source", "pair", "order", "least"];
let settings, pairs, sheet, timer, upload;
let fileName = "";

const pair = () => pairs[byId("pair").selectedIndex];
const nameOf = ([source, target]) => `${source.code} ${target.code}`;
const fileKey = (name = fileName, languages = sheet.pair) => ["file", nameOf(languages), name];

function saveDesk() {
  writeDesk({ ...Object.fromEntries(FIELDS.map((id) => [id, byId(id).value])), fileName });
}

// `stored` is a file with its rows. Without one, the typed text is opened.
async function open(stored) {
  const [languages, name] = [pair(), stored?.file.name ?? ""];
  const corrections = await Corrections.open(`${nameOf(languages)} ${name}`);
  if (sheet) sheet.isClosed = true;
  if (fileName) write(fileKey());
  sheet = Object.assign(new (stored ? FileSheet : TextSheet)(languages, corrections), { onchange: showProgress });
  fileName = name;
  document.body.classList.toggle("has-file", !!stored);
  Object.assign(byId("source"), { lang: languages[0].code, dir: languages[0].direction });
  saveDesk();
  if (!stored) return void translate();
  write(fileKey(), stored);
  sheet.setFile(stored);
  showSheet(sheet);
}

async function translate() {
  clearTimeout(timer);
  if (fileName) return;
  sheet.setText(byId("source").value);
  showSheet(sheet);
  await sheet.load();
  if (byId("order").value !== "source" && !byId("rows").contains(document.activeElement)) showSheet(sheet);
}

async function openFile(file) {
  upload?.abort();
  const { signal } = (upload = new AbortController());
  tell(`Translating ${file.name}…`);
  try {
    await open(await FileSheet.review(file, pair(), signal));
    tell("");
  } catch (error) {
    if (signal.aborted) return;
    byId("pair").value = nameOf(sheet.pair);
    throw error;
  }
}

function changeLanguages() {
  upload?.abort();
  tell("");
  return fileName ? openFile(sheet.stored.file) : open();
}

function discard() {
  if (!confirm("Discard all corrections of this text or file? Lessons stay.")) return;
  sheet.corrections.clear();
  for (const entry of sheet.entries) Object.assign(entry, { correction: null, row: null });
  showSheet(sheet);
}

async function download() {
  await sheet.download().catch((error) => {
    if (error.entry) goTo(error.entry);
    throw error;
  });
}

function listen() {
  const on = (id, kind, work) => byId(id).addEventListener(kind, () => attempt(work));
  const soon = (work) => {
    clearTimeout(timer);
    timer = setTimeout(attempt, settings.frontendTimeout, work);
  };
  for (const id of ["source", "order", "least"]) byId(id).addEventListener("input", saveDesk);
  byId("source").addEventListener("input", () => soon(translate));
  byId("key").addEventListener("input", ({ target }) => {
    sessionStorage.setItem("key", target.value);
    soon(() => sheet.retry().then(translate));
  });
  on("pair", "change", changeLanguages);
  on("order", "change", () => showSheet(sheet));
  on("least", "input", () => sheet.changed(...sheet.entries));
  on("copy", "click", () => Promise.all([translate(), sheet.copy()]));
  on("download", "click", download);
  on("close", "click", () => open());
  on("discard", "click", discard);
  on("show-lessons", "click", () => showLessons(sheet));
  on("hide-lessons", "click", () => byId("lessons").close());
  on("choose", "click", () => byId("file").click());
  on("file", "change", async () => {
    const [file] = byId("file").files;
    if (file) await openFile(file).finally(() => (byId("file").value = ""));
  });
  for (const kind of ["dragover", "dragleave", "drop"]) addEventListener(kind, dragged);
  document.addEventListener("visibilitychange", () => fileName && write(fileKey(), sheet.stored));
}

function dragged(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type !== "drop") return;
  const [file, another] = event.dataTransfer.files;
  attempt(() => (another ? Promise.reject(new Error("Drop one file at a time.")) : openFile(file)));
}

async function start() {
  let desk;
  [settings, pairs, desk] = await Promise.all([get("frontend/settings"), get("pairs"), readDesk()]);
  byId("pair").append(...pairs.map((each) => element("option", `${each[0].name} → ${each[1].name}`, { value: nameOf(each) })));
  if (!pairs.map(nameOf).includes(desk.pair)) desk.pair = nameOf(pairs[0]);
  desk.source = byId("source").value || desk.source; // The user may have begun to type.
  for (const id of FIELDS) byId(id).value = desk[id] ?? byId(id).value;
  byId("key").value ||= sessionStorage.getItem("key") ?? "";
  byId("file").accept = byId("choose").title = settings.supportedFilesFormat.join(", ");
  allowLearning(settings.suggestions);
  const [stored] = desk.fileName ? await read(fileKey(desk.fileName, pair())) : [];
  await open(stored);
  listen();
  byId("key-field").hidden = !settings.keyRequired;
}

attempt(start);
