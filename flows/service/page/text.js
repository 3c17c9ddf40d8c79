// Text as marked stretches, and the cursor in it. Users' text only ever becomes text nodes.

// Tags, placeholders and addresses, which read from left to right in any language.
const CODE = new RegExp(
  [
    /<\/?\w[^<>]*>|&#?\w+;|\]\([^()\s]*\)|`[!-_a-~ ]+`|\[X\d+X\]/,
    /%#@\w+@|%(?:\(\w+\)|\d+\$)?[-+#\d.]*l{0,2}[a-zA-Z@]|%\d+/,
    /\{\{[ -z]*\}\}|[$%]?\{[ -z]*\}|\{\s*\w+\s*,\s*\w+\s*,|\$t\([\w.:]+\)|\$\w+/,
    /\b(?:\w+:\/\/|www\.)[!#-;=?-~]*[\w/]|[\w.+-]+@[\w.-]+\w|(?<!\S)(?:--?[a-z][\w-]*|[~.]?\/[\w./-]*[\w/])/,
  ].map((each) => each.source).join("|"),
  "g",
);

export const byId = (id) => document.getElementById(id);

export function element(name, text, properties = {}) {
  return Object.assign(document.createElement(name), { textContent: text }, properties);
}

export function button(text, onclick, properties = {}) {
  return element("button", text, { type: "button", onclick, ...properties });
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function codesIn(text) {
  return [...text.matchAll(CODE)].map(({ index, 0: code }) => [index, index + code.length]);
}

// Those at either end, which a translation should have too, and which no one would see.
export function spacesAround(text) {
  return [[0, text.length - text.trimStart().length], [text.trimEnd().length, text.length]];
}

// For a place that can hold no elements. The two characters are Unicode's isolates.
export function isolated(text) {
  return text.replace(CODE, "\u2066$&\u2069");
}

// An element that shows `text` in its language's direction.
export function shown(name, text, language) {
  const box = element(name, "", { lang: language.code, dir: language.direction });
  cut(box, text, []);
  return box;
}

// The service counts characters, and JavaScript counts UTF-16 units.
export function inUnits(text) {
  const places = [0];
  for (const character of text) places.push(places.at(-1) + character.length);
  return (span) => span.map((at) => places[at]);
}

export function overlap([start, stop], [first, last]) {
  return start < last && first < stop;
}

// Fills `box` with a <span> for each stretch of `text` between two edges of `spans`.
// A code is never cut, and its own `dir` isolates it from the words around it.
export function cut(box, text, spans) {
  const codes = codesIn(text);
  const free = spans.flat().filter((at) => !codes.some((code) => overlap(code, [at, at])));
  const edges = [...new Set([0, text.length, ...free, ...codes.flat()])].sort((a, b) => a - b);
  const starts = new Set(codes.map(([start]) => start));
  const pieces = edges.slice(1).map((stop, at) => {
    const own = starts.has(edges[at]) ? { className: "code", dir: "ltr" } : {};
    return element("span", text.slice(edges[at], stop), { span: [edges[at], stop], ...own });
  });
  box.replaceChildren(...pieces);
}

export function mark(box, name, spans) {
  for (const piece of box.children) {
    piece.classList.toggle(name, !!piece.span && spans.some((span) => overlap(span, piece.span)));
  }
}

// The selection's start and end in `box`, or null if it is elsewhere.
export function selectionIn(box) {
  const selection = getSelection();
  if (!box.contains(selection.anchorNode) || !box.contains(selection.focusNode)) return null;
  const chosen = selection.getRangeAt(0);
  const before = new Range();
  before.setStart(box, 0);
  before.setEnd(chosen.startContainer, chosen.startOffset);
  const start = before.toString().length;
  return [start, start + chosen.toString().length];
}

// `box` must be as `cut` left it.
export function select(box, span) {
  const points = span.flatMap((wanted) => {
    const piece = [...box.children].find((each) => wanted <= each.span[1]);
    return piece ? [piece.firstChild, wanted - piece.span[0]] : [box, box.children.length];
  });
  getSelection().setBaseAndExtent(...points);
}
