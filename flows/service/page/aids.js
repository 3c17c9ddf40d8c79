// What helps with one row: word links, other translations, completion and similar segments.
// A request that fails here costs no work, so it is passed over in silence.

import { post } from "./service.js";
import { button, codesIn, cut, element, inUnits, mark, overlap, shown, spacesAround } from "./text.js";

const TYPING_MILLISECONDS = 150;
const HAS_KEYS = !matchMedia("(pointer: coarse)").matches;
const UNMARKED = { links: [], phrases: [], terms: [] };

export class Aids {
  #draft = UNMARKED;
  #drafted; // the text that `draft` was last asked for
  #chosen; // the side and the span that the user last pointed out
  #timer;
  #round = 0; // A completion of an earlier one is dropped.
  #matches;

  constructor(row, pair) {
    Object.assign(this, { box: row.box, source: row.entry.source, part: row.part, pair });
    this.sides = [row.part("source"), row.box.element];
    for (const [side, each] of this.sides.entries()) {
      each.addEventListener("pointerover", ({ target }) => this.#point(side, target.span));
      each.addEventListener("pointerenter", () => (this.#timer ??= setTimeout(() => this.#ask(), TYPING_MILLISECONDS)));
      each.addEventListener("pointerleave", () => this.#left());
    }
    this.sides[0].addEventListener("click", ({ target }) => this.#choose(0, target.span));
    this.sides[1].addEventListener("click", () => this.#moved());
    this.sides[1].addEventListener("keyup", ({ key }) => /^(Arrow|Home|End)/.test(key) && this.#moved());
    this.sides[1].addEventListener("focus", () => this.#ask().then(() => this.#showMatches()));
  }

  #post(path, fields) {
    return post(path, this.pair, { q: this.source, ...fields }).catch(() => null);
  }

  // The service's spans of both sides, as JavaScript counts them.
  #inUnits(text, pairs) {
    const [source, target] = [inUnits(this.source), inUnits(text)];
    return pairs.map(([from, to, ...more]) => [source(from), target(to), ...more]);
  }

  showText(text, terms = []) {
    this.#drafted = this.#chosen = undefined;
    this.#show(text, { ...UNMARKED, terms: this.#inUnits(text, terms) });
  }

  #show(text, draft) {
    this.#draft = draft;
    const all = [...draft.links, ...draft.phrases, ...draft.terms];
    const edges = spacesAround(this.source);
    cut(this.sides[0], this.source, [...edges, ...all.map((pair) => pair[0])]);
    mark(this.sides[0], "space", edges);
    this.box.show(text, all.map((pair) => pair[1]));
    this.#mark("term", draft.terms);
    this.#offer();
  }

  async #ask() {
    const { text } = this.box;
    if (!text.trim() || text === this.#drafted) return;
    this.#drafted = text;
    const draft = await this.#post("draft", { s: text });
    if (!draft) this.#drafted = undefined;
    if (!draft || text !== this.box.text) return;
    const [links, phrases, terms] = [draft.links, draft.phrases, draft.terms].map((each) => this.#inUnits(text, each));
    this.#show(text, { links, phrases, terms });
  }

  // `cursor` is null unless the user has typed more.
  edited(cursor) {
    this.#drafted = this.#chosen = undefined;
    this.#draft = UNMARKED;
    this.part("alternatives").hidden = true;
    this.stopCompleting();
    if (cursor !== null) this.#timer = setTimeout(() => this.#complete(cursor), TYPING_MILLISECONDS);
  }

  stopCompleting() {
    clearTimeout(this.#timer);
    this.#round++;
  }

  // At the end of the text the rest is suggested in grey, for Tab to accept. Elsewhere a button offers it.
  async #complete(cursor) {
    const { text } = this.box;
    const isAtEnd = cursor === text.length;
    if (!this.box.hasFocus || (!isAtEnd && codesIn(text).some((code) => overlap(code, [cursor, cursor])))) return;
    const round = this.#round;
    const whole = await this.#post("complete", { s: text.slice(0, cursor) });
    if (whole === null || round !== this.#round || text !== this.box.text) return;
    const rest = whole.slice(cursor);
    if (isAtEnd && HAS_KEYS) this.box.suggest(rest);
    else if (rest.trim() && whole !== text) this.#list("Go on with:", [[`…${rest}`, () => this.box.edit(whole)]]);
  }

  #mark(name, pairs) {
    this.sides.forEach((each, side) => mark(each, name, pairs.map((pair) => pair[side])));
  }

  // `side` is 0 for the source and 1 for the translation.
  #point(side, span) {
    this.#mark("linked", span ? this.#draft.links.filter((link) => overlap(link[side], span)) : []);
  }

  #left() {
    this.#point(0);
    if (!this.box.hasFocus) this.#timer = clearTimeout(this.#timer);
  }

  #moved() {
    const { cursor, text } = this.box;
    const span = /\S/.test(text[cursor] ?? "") || !cursor ? [cursor, cursor + 1] : [cursor - 1, cursor];
    this.#point(1, span);
    this.#choose(1, span);
  }

  #choose(side, span) {
    this.#chosen = span && [side, span];
    this.#offer();
    this.#ask();
  }

  #offer() {
    const [side, span] = this.#chosen ?? [];
    const phrase = span && this.#draft.phrases.find((each) => overlap(each[side], span));
    this.#mark("chosen", phrase ? [phrase] : []);
    this.part("alternatives").hidden = true;
    if (!phrase) return;
    const { text } = this.box;
    const offers = phrase[2].map(([words, own]) => {
      const [start, stop] = inUnits(text)(own);
      return [words.trim(), () => this.box.edit(text.slice(0, start) + words + text.slice(stop), start + words.length)];
    });
    this.#list(offers.length ? "Or:" : "No other translation is known.", offers);
  }

  #list(title, offers) {
    const buttons = offers.map(([text, onclick]) => Object.assign(shown("button", text, this.pair[1]), { onclick }));
    this.part("alternatives").replaceChildren(title, ...buttons);
    this.part("alternatives").hidden = false;
  }

  async #showMatches() {
    if (this.#matches || !this.box.hasFocus) return;
    this.#matches = this.#post("matches");
    for (const { source, target, percent } of (await this.#matches) ?? []) {
      if (target === this.box.text) continue;
      const offer = button("", () => this.box.edit(target), { title: "Use this translation" });
      offer.append(element("b", `${percent}%`), shown("span", source, this.pair[0]), shown("span", target, this.pair[1]));
      this.part("matches").appendChild(element("li", "")).append(offer);
      this.part("matches").hidden = false;
    }
  }
}
