// One entry on the page: its source, its translation, how far to trust that, and its confirmation.

import { Aids } from "./aids.js";
import { Box } from "./box.js";
import { teach } from "./lessons.js";
import { warn } from "./notices.js";
import { post } from "./service.js";
import { byId, element } from "./text.js";

const ORIGINS = { memory: "Memory", lesson: "Lesson", model: "Model" };
const FLAGS = {
  negation: "A negation may be lost or added",
  omission: "A word of the source may have no translation",
  untranslated: "A word of the source is left standing",
  number: "A number is missing or changed",
  term: "A term of the glossary is missing",
};
const SURE = 80;
const DOUBTFUL = 50;
const NEAR = 10; // rows after a taught one are translated again

export class Row {
  #confirming; // the text whose confirmation is under way

  // `after(entry, count)` gives the entries that are shown after one.
  constructor(entry, sheet, after) {
    Object.assign(this, { entry, sheet, after });
    this.element = byId("row").content.firstElementChild.cloneNode(true);
    ["source", "target"].forEach((name, side) => {
      Object.assign(this.part(name), { lang: sheet.pair[side].code, dir: sheet.pair[side].direction });
    });
    this.box = new Box(this.part("target"), {
      hasLines: (entry.source + entry.text).includes("\n"),
      edited: (cursor) => this.#edited(cursor),
      confirmed: () => this.#confirm(),
    });
    this.aids = new Aids(this, sheet.pair);
    const { key, context, plural } = entry.fields;
    const hidden = Object.entries(entry.hidden).map(([tag, markup]) => `${tag} is ${markup}`);
    const replaced = entry.answer && entry.had && entry.had !== entry.answer.text && `The file had: ${entry.had}`;
    const places = [key !== entry.source && key, context, plural && `plural: ${plural}`, ...hidden, replaced];
    this.part("place").textContent = places.filter(Boolean).join(" · ");
    this.part("confirm").onclick = () => this.#confirm();
    this.part("revert").onclick = () => this.box.edit(entry.uncorrected);
    this.part("retry").onclick = () => sheet.retry();
    this.part("source").addEventListener("click", () => this.#becomeCurrent());
    this.box.element.addEventListener("focus", () => this.#becomeCurrent());
    this.box.element.addEventListener("blur", () => this.#left());
    this.aids.showText(entry.text, entry.correction ? [] : entry.answer?.terms);
    this.show();
  }

  part = (name) => this.element.querySelector(`.${name}`);

  focus() {
    this.box.element.focus({ preventScroll: true });
    this.element.scrollIntoView({ block: "nearest" });
  }

  #becomeCurrent() {
    document.querySelector(".row.current")?.classList.remove("current");
    this.element.classList.add("current");
  }

  show() {
    const { entry, box } = this;
    if (entry.text !== box.text) this.aids.showText(entry.text, entry.correction ? [] : entry.answer?.terms);
    const objection = this.sheet.objection(entry);
    box.element.ariaLabel = `Translation of row ${entry.number}`;
    this.part("number").textContent = entry.number;
    this.part("badges").replaceChildren(...this.#badges(objection));
    this.part("fault").textContent = entry.fault || entry.failure;
    this.part("revert").hidden = !entry.correction;
    this.part("retry").hidden = !entry.failure;
    this.element.classList.toggle("done", entry.isDone);
    this.element.classList.toggle("faulty", !!(entry.fault || entry.failure));
  }

  *#badges(objection) {
    const { correction, answer, isDone, isOutOfDate, text, flags, at, failure } = this.entry;
    const badge = (label, className = "", title = "") => element("span", label, { className, title });
    if (isOutOfDate) yield badge("Out of date", "bad", `It was written for: ${correction.source}`);
    else if (isDone) yield badge(correction ? "Confirmed" : "Approved", "good");
    else if (correction) yield badge("Edited");
    else if (!answer) yield text ? badge("Draft", "doubt") : badge(failure || at >= 0 ? "Missing" : "Translating…");
    else {
      const confidence = Math.round(answer.confidence);
      const kind = confidence >= SURE ? "good" : confidence < DOUBTFUL ? "doubt" : "";
      yield badge(`${ORIGINS[answer.origin]} ${confidence}`, kind, "Origin, and confidence from 0 to 100");
    }
    for (const flag of correction ? flags : (answer?.flags ?? [])) yield badge(flag, "bad", FLAGS[flag]);
    if (objection) yield badge("Left out until confirmed", "doubt", objection);
  }

  #edited(cursor) {
    const { entry, sheet, box } = this;
    if (box.text !== entry.uncorrected) sheet.corrections.set(entry, box.text);
    else if (entry.correction) sheet.corrections.remove(entry);
    this.part("note").replaceChildren();
    this.aids.edited(cursor);
    sheet.changed(entry);
  }

  #left() {
    const { correction, isDone, text } = this.entry;
    if (correction && !isDone && this.#confirming !== text) this.sheet.inTurn(() => this.#check(text).catch(() => {}));
  }

  // Whether `text` is sound, and still the row's.
  async #check(text) {
    const { entry, sheet } = this;
    const { faults, flags } = await post("check", sheet.pair, { ...entry.fields, s: text });
    if (text !== entry.text) return false;
    sheet.corrections.update(entry, { fault: faults.join("; "), flags: flags.filter((flag) => flag in FLAGS) });
    sheet.changed(entry);
    return !entry.fault;
  }

  #confirm() {
    const { entry, sheet } = this;
    const { text } = entry;
    if (!text.trim()) return warn(`Row ${entry.number} has no translation to confirm.`);
    const isNew = text !== this.#confirming && !(entry.isDone && !entry.fault);
    if (isNew) {
      this.#confirming = text;
      sheet.corrections.set(entry, text); // So that no later answer replaces what was read.
      sheet.inTurn(() => this.#confirmed(text));
    }
    this.box.suggest("");
    this.aids.stopCompleting();
    this.after(entry, 1)[0]?.row.focus();
  }

  async #confirmed(text) {
    const { entry, sheet } = this;
    try {
      if (await this.#check(text)) {
        sheet.corrections.set(entry, text, true);
        sheet.changed(entry);
        await teach(this, text, this.after(entry, NEAR));
      }
    } catch (error) {
      const outcome = entry.isDone ? "The system has not learned this" : "It is not confirmed";
      sheet.corrections.update(entry, { fault: `${outcome}: ${error.message}` });
    }
    this.#confirming = undefined;
    sheet.changed(entry);
    if (entry.fault) warn(`Row ${entry.number}: ${entry.fault}`);
    else if (byId("error").textContent.startsWith(`Row ${entry.number}:`)) warn("");
  }
}
