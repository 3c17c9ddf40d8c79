// Teaching a confirmed row, and the list of lessons, in which each can be taken back.

import { attempt } from "./notices.js";
import { post } from "./service.js";
import { button, byId, counted, element, shown } from "./text.js";

let canLearn = false;

export function allowLearning(isAllowed) {
  canLearn = isAllowed;
  byId("show-lessons").hidden = byId("can-learn").hidden = !canLearn;
  byId("cannot-learn").hidden = canLearn;
}

function described(terms) {
  const own = (text) => `\u2068${text}\u2069`;
  return terms.map((term) => `${own(term.source)}: ${own(term.old)} → ${own(term.new)}`).join(", ");
}

// `near` are the entries that the user will come to next.
export async function teach(row, text, near, carryOver = false) {
  const { entry, sheet } = row;
  const { answer } = entry;
  const isKnown = answer?.confidence === 100 && answer.origin === "memory" && answer.text === text;
  if (!canLearn || isKnown) return;
  const s = entry.at === undefined ? text.trim() : text;
  const lesson = await post("suggest", sheet.pair, { ...entry.fields, s, carry_over: carryOver });
  sheet.follow(lesson, entry.source, near);
  if (text !== entry.text || !entry.correction) return;
  sheet.corrections.update(entry, { lesson: lesson.lesson });
  const note = [`Saved as lesson ${lesson.lesson}. `];
  if (lesson.terms.length) note.push(`Other sentences now have ${described(lesson.terms)}. `);
  else if (lesson.faults.length) note.push("It fails a check, so it changes no other sentence. ");
  else note.push("No term changes in other sentences. ");
  if (lesson.waiting.length) {
    const carry = ({ target }) => {
      target.disabled = true;
      attempt(() => teach(row, text, near, true)).then(() => (target.disabled = false));
    };
    note.push(button(`Always use ${described(lesson.waiting)}`, carry));
  }
  row.part("note").replaceChildren(...note);
}

export async function showLessons(sheet, note = "") {
  const lessons = await post("lessons", sheet.pair);
  byId("lesson-list").replaceChildren(...lessons.map((lesson) => itemOf(sheet, lesson)));
  byId("lessons-note").textContent = note || (lessons.length ? "The latest come first." : "There are none yet.");
  if (!byId("lessons").open) byId("lessons").showModal();
}

function itemOf(sheet, lesson) {
  const facts = [
    `Lesson ${lesson.number}`,
    new Date(lesson.time).toLocaleString(),
    lesson.pairs > 1 && `${counted(lesson.pairs, "pair")}, of which this is the first`,
    lesson.carryOver && "its terms carry over",
  ];
  const [item, texts] = [element("li", ""), element("div", "")];
  texts.append(element("p", facts.filter(Boolean).join(" · "), { className: "hint" }));
  texts.append(shown("p", lesson.source, sheet.pair[0]), shown("p", lesson.target, sheet.pair[1]));
  const onclick = ({ target }) => {
    if (lesson.pairs > 1 && !confirm(`Take back all ${counted(lesson.pairs, "pair")} of this lesson?`)) return;
    target.disabled = true;
    undo(sheet, lesson).catch((error) => {
      target.disabled = false;
      byId("lessons-note").textContent = error.message;
    });
  };
  item.append(texts, button("Undo", onclick, { ariaLabel: `Undo lesson ${lesson.number}` }));
  return item;
}

// Its row keeps the text, to be mended and confirmed again.
async function undo(sheet, { number, source }) {
  const lesson = await post("undo", sheet.pair, { lesson: number });
  const taught = sheet.entries.filter((entry) => entry.correction?.lesson === number);
  for (const entry of taught) {
    sheet.corrections.update(entry, { isConfirmed: false, lesson: null });
    entry.row?.part("note").replaceChildren(`Lesson ${number} is undone.`);
  }
  sheet.load(sheet.entries.filter((entry) => entry.answer?.origin === "lesson"));
  sheet.follow(lesson, source);
  sheet.changed(...taught);
  const terms = lesson.terms.length ? ` Other sentences now have ${described(lesson.terms)}.` : "";
  await showLessons(sheet, `Lesson ${number} is undone.${terms}`);
}
