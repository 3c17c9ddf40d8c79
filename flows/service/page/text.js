// Text as marked stretches, and the cursor in it. Users' text only ever becomes text nodes.

const RIGHT_TO_LEFT = /(?=\p{L})[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff\u{1e800}-\u{1efff}]/gu;

export function element(name, text, properties = {}) {
  return Object.assign(document.createElement(name), { textContent: text }, properties);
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
export function cut(box, text, spans) {
  const edges = [...new Set([0, text.length, ...spans.flat()])].sort((a, b) => a - b);
  const pieces = edges.slice(1).map((stop, at) => {
    return element("span", text.slice(edges[at], stop), { span: [edges[at], stop] });
  });
  box.replaceChildren(...pieces);
  box.dir = directionOf(text);
}

// "auto" goes by the first letter, which in Arabic or Hebrew text may be that of a Latin name.
export function directionOf(text) {
  const count = (pattern) => text.match(pattern)?.length ?? 0;
  return 2 * count(RIGHT_TO_LEFT) > count(/\p{L}/gu) ? "rtl" : "auto";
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
