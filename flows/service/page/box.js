// The field in which a translation is typed. Grey words are only drawn after it, and are no part of it.

import { cut, isolated, select, selectionIn } from "./text.js";

export class Box {
  text = "";
  #suggestion = "";
  #isComposing = false;
  #done = [];
  #undone = [];

  // `edited` gets the cursor if more was typed, and `confirmed` is for the key that ends a row.
  constructor(element, { hasLines, edited, confirmed }) {
    Object.assign(this, { element, hasLines, edited, confirmed });
    element.addEventListener("input", (event) => event.isComposing || this.#typed(event.inputType));
    element.addEventListener("compositionstart", () => {
      this.#isComposing = true;
      this.suggest("");
    });
    element.addEventListener("compositionend", () => {
      this.#isComposing = false;
      this.#typed("insertText");
    });
    element.addEventListener("keydown", (event) => this.#pressed(event));
    element.addEventListener("blur", () => this.suggest(""));
  }

  get hasFocus() {
    return document.activeElement === this.element;
  }

  get cursor() {
    return selectionIn(this.element)?.[1] ?? this.text.length;
  }

  show(text, spans = [], selection = this.hasFocus && selectionIn(this.element)) {
    if (this.#isComposing) return;
    this.text = text;
    cut(this.element, text, spans);
    if (selection) select(this.element, selection);
  }

  suggest(words) {
    this.#suggestion = this.#isComposing || !this.hasFocus ? "" : words;
    this.element.dataset.suggestion = isolated(this.#suggestion);
  }

  edit(text, cursor = text.length, { isTyping = false, history } = {}) {
    (history ?? this.#done).push([this.text, Math.max(cursor + this.text.length - text.length, 0)]);
    if (!history) this.#undone = [];
    const whole = this.text + this.#suggestion;
    this.element.focus();
    this.show(text, [], [cursor, cursor]);
    this.suggest(isTyping && whole.startsWith(text) ? whole.slice(text.length) : "");
    this.edited(isTyping ? cursor : null);
  }

  // After a deletion nothing is suggested, or what was deleted would come back.
  #typed(kind) {
    const typed = this.element.textContent;
    const text = this.hasLines ? typed : typed.replace(/[\r\n]/g, " ");
    this.edit(text, this.cursor, { isTyping: !kind?.startsWith("delete") });
  }

  #pressed(event) {
    if (event.isComposing) return;
    const modifiers = (event.ctrlKey || event.metaKey ? "Control+" : "") + (event.shiftKey ? "Shift+" : "");
    const key = modifiers + event.key.toLowerCase();
    if (key === "tab" && this.#suggestion) this.edit(this.text + this.#suggestion);
    else if (key === "enter" || key === "Control+enter") event.repeat || this.confirmed();
    else if (key === "Shift+enter") this.hasLines && this.#breakLine();
    else if (key === "escape") this.suggest("");
    else if (key === "Control+z") this.#step(this.#done, this.#undone);
    else if (key === "Control+Shift+z" || key === "Control+y") this.#step(this.#undone, this.#done);
    else return;
    event.preventDefault();
  }

  #breakLine() {
    const [start, stop] = selectionIn(this.element);
    this.edit(`${this.text.slice(0, start)}\n${this.text.slice(stop)}`, start + 1);
  }

  // The browser's own history ends whenever the text is marked anew.
  #step(from, to) {
    if (from.length) this.edit(...from.pop(), { history: to });
  }
}
