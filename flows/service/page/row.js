// One line of the source with its translation, which the user corrects.
//
// The first `kept` units of the translation are the user's. The rest is the system's, and is
// replaced as they type.

import { post } from "./service.js";
import { cut, element, inUnits, mark, overlap, select, selectionIn } from "./text.js";

const TYPING_MILLISECONDS = 150;
const UNMARKED = { links: [], phrases: [], terms: [], from_memory: false };

export class Row {
  text = "";
  kept = 0;
  isLoaded = false;
  isUnsaved = false;
  #draft = UNMARKED;
  #edits = 0; // An answer is dropped if the text has changed since it was asked for.
  #timer;
  #undone = [];
  #done = [];
  #matches;

  constructor(source, pair, canSave) {
    this.source = source;
    this.pair = pair;
    this.element = document.getElementById("row").content.firstElementChild.cloneNode(true);
    this.sourceBox = this.#part("source");
    this.box = this.#part("target");
    this.sourceBox.lang = pair.source;
    this.box.lang = pair.target;
    this.#part("save").hidden = !canSave;
    this.#listen();
    this.#show("", UNMARKED);
  }

  #part(name) {
    return this.element.querySelector(`.${name}`);
  }

  #listen() {
    const { box, sourceBox } = this;
    box.addEventListener("input", (event) => event.isComposing || this.#typed(event.inputType));
    box.addEventListener("compositionstart", () => this.#changed());
    box.addEventListener("compositionend", () => this.#typed("insertText"));
    box.addEventListener("keydown", (event) => this.#pressed(event));
    box.addEventListener("keyup", (event) => /^(Arrow|Home|End|Tab)/.test(event.key) && this.#moved());
    box.addEventListener("focus", () => this.showMatches());
    for (const [side, each] of [sourceBox, box].entries()) {
      each.addEventListener("pointerover", ({ target }) => this.#point(side, target.span));
      each.addEventListener("pointerleave", () => this.#point(side));
      each.addEventListener("click", ({ target }) => this.#offer(side, target.span));
    }
    this.#part("save").addEventListener("click", () => this.#save());
  }

  async load() {
    if (!this.isUnsaved) this.kept = 0;
    await this.#ask(true);
    this.isLoaded = true;
  }

  async #ask(complete) {
    const edits = this.#edits;
    const prefix = complete ? this.text.slice(0, this.kept) : this.text;
    const draft = await post("draft", { ...this.pair, q: this.source, prefix, complete });
    if (edits !== this.#edits) return;
    // A translation from the memory is a person's too, and a small change must not undo its rest.
    if (draft.from_memory && !this.kept) this.kept = draft.text.length;
    const [source, target] = [inUnits(this.source), inUnits(draft.text)];
    const pairs = (list) => list.map(([from, to]) => [source(from), target(to)]);
    this.#show(draft.text, {
      links: pairs(draft.links),
      terms: pairs(draft.terms),
      phrases: draft.phrases.map((each) => [source(each.source), target(each.target), each.alternatives]),
      from_memory: draft.from_memory,
    });
  }

  #show(text, draft, selection = document.activeElement === this.box && selectionIn(this.box)) {
    [this.text, this.#draft] = [text, draft];
    const all = [...draft.links, ...draft.phrases, ...draft.terms];
    cut(this.sourceBox, this.source, all.map((pair) => pair[0]));
    cut(this.box, text, [[0, this.kept], ...all.map((pair) => pair[1])]);
    this.#mark("term", draft.terms);
    mark(this.box, "suggested", this.kept ? [[this.kept, text.length]] : []);
    if (selection) select(this.box, selection);
    this.element.classList.toggle("remembered", draft.from_memory);
    this.#part("memory").hidden = !draft.from_memory;
    this.#part("glossary").hidden = !draft.terms.length;
    this.#part("alternatives").hidden = true;
  }

  #mark(name, pairs) {
    mark(this.sourceBox, name, pairs.map((pair) => pair[0]));
    mark(this.box, name, pairs.map((pair) => pair[1]));
  }

  #say(message, failed = false) {
    this.#part("state").textContent = message;
    this.#part("state").classList.toggle("failed", failed);
  }

  #changed() {
    this.#edits++;
    clearTimeout(this.#timer);
  }

  // Takes the user's `text`, and has it completed or else only aligned.
  #edit(text, kept, cursor, complete, history = this.#done) {
    history.push([this.text, this.kept]);
    this.#changed();
    this.kept = kept;
    this.isLoaded = this.isUnsaved = true;
    this.box.focus();
    this.#show(text, UNMARKED, [cursor, cursor]);
    this.#say("Edited");
    const isWhole = kept === text.length && cursor < kept;
    const ask = () => this.#ask(complete && !isWhole).catch((error) => this.#say(error.message, true));
    this.#timer = setTimeout(ask, TYPING_MILLISECONDS);
  }

  // After a deletion nothing is completed, or what was deleted would come back.
  #typed(kind) {
    const text = this.box.textContent.replace(/[\r\n]/g, " ");
    const [, cursor] = selectionIn(this.box) ?? [0, text.length];
    const suggested = this.text.length - this.kept;
    this.#undone = [];
    this.#edit(text, Math.max(cursor, text.length - suggested), cursor, !kind?.startsWith("delete"));
  }

  #pressed(event) {
    if (event.isComposing) return;
    const key = (event.ctrlKey || event.metaKey ? "Control+" : "") + event.key.toLowerCase();
    const { text, kept } = this;
    if (key === "Control+enter") this.#save();
    else if (key === "enter") this.#accept();
    else if (key === "escape" && kept) this.#edit(text.slice(0, kept), kept, kept, false);
    else if (key === "Control+z" && !event.shiftKey) this.#step(this.#done, this.#undone);
    else if (key === "Control+z" || key === "Control+y") this.#step(this.#undone, this.#done);
    else return;
    event.preventDefault();
  }

  #accept() {
    this.kept = this.text.length;
    this.#show(this.text, this.#draft, [this.kept, this.kept]);
  }

  // The browser's own history ends whenever the text is marked anew.
  #step(from, to) {
    if (!from.length) return;
    const [text, kept] = from.pop();
    this.#edit(text, kept, kept, false, to);
  }

  #moved() {
    const [start] = selectionIn(this.box) ?? [0];
    const isInWord = /\S/.test(this.text[start] ?? "");
    const span = isInWord || !start ? [start, start + 1] : [start - 1, start];
    this.#point(1, span);
    this.#offer(1, span);
  }

  // `side` is 0 for the source and 1 for the translation.
  #point(side, span) {
    this.#mark("linked", span ? this.#draft.links.filter((link) => overlap(link[side], span)) : []);
  }

  #offer(side, span) {
    const phrase = span && this.#draft.phrases.find((each) => overlap(each[side], span));
    const list = this.#part("alternatives");
    this.#mark("chosen", phrase ? [phrase] : []);
    list.hidden = !phrase;
    if (!phrase) return;
    const buttons = phrase[2].map((text) => {
      const onclick = () => this.#replace(phrase[1], text);
      return element("button", text, { type: "button", dir: "auto", lang: this.pair.target, onclick });
    });
    list.replaceChildren(buttons.length ? "Or:" : "No other translation is known.", ...buttons);
  }

  #replace([start, stop], words) {
    const text = this.text.slice(0, start) + words + this.text.slice(stop);
    const cursor = start + words.length;
    this.#edit(text, cursor + Math.max(this.kept - stop, 0), cursor, true);
  }

  async showMatches() {
    if (this.#draft.from_memory) return;
    this.#matches ??= post("matches", { ...this.pair, q: this.source }).catch(() => []);
    const similar = (await this.#matches).filter((match) => match.percent < 100);
    const list = this.#part("matches");
    if (list.children.length || !similar.length) return;
    for (const { source, target, percent } of similar) {
      const onclick = () => this.#edit(target, target.length, target.length, false);
      const button = element("button", "", { type: "button", title: "Use this translation", onclick });
      const sides = [source, target].map((text) => element("span", text, { dir: "auto" }));
      button.append(element("b", `${percent}%`), ...sides);
      list.appendChild(element("li", "")).append(button);
    }
    list.hidden = false;
  }

  // What is saved is what the user sees, so a completion that is on its way is dropped.
  async #save() {
    if (this.#part("save").hidden) return;
    if (!this.text.trim()) return this.#say("There is no translation to save.", true);
    this.#changed();
    const edits = this.#edits;
    this.#say("Saving…");
    try {
      await post("suggest", { ...this.pair, q: this.source, s: this.text.trim() });
      if (edits !== this.#edits) return;
      [this.kept, this.isUnsaved] = [this.text.length, false];
      this.#say("Saved");
      this.element.dispatchEvent(new CustomEvent("saved", { bubbles: true, detail: this }));
      await this.#ask(false);
    } catch (error) {
      this.#say(error.message, true);
    }
  }
}
