// The corrections of one text or file. Each is stored as it is typed, and outlives its line.

import { read, write } from "./store.js";

export class Corrections {
  #key;
  #all;

  static async open(name) {
    const corrections = new Corrections();
    corrections.#key = ["corrections", name];
    corrections.#all = new Set(await read(corrections.#key));
    return corrections;
  }

  // `source` is the text that it was written for, and `line` the one that it stands beside now.
  set(entry, text, isConfirmed = false) {
    const { source, place, approved, number } = entry;
    entry.correction ??= { id: `${Date.now()}-${Math.random()}` };
    if (text !== entry.correction.text) Object.assign(entry.correction, { fault: "", flags: [] });
    this.update(entry, { text, isConfirmed, source, line: source, place, approved, number });
  }

  update({ correction }, fields) {
    if (!correction) return; // It was reverted while the service was asked.
    this.#all.add(Object.assign(correction, fields));
    write([...this.#key, correction.id], correction);
  }

  remove(entry) {
    this.#forget(entry.correction);
    entry.correction = null;
  }

  #forget(correction) {
    this.#all.delete(correction);
    write([...this.#key, correction.id]);
  }

  clear() {
    for (const correction of this.#all) this.#forget(correction);
  }

  // Gives `entries` their corrections. Those of `gone` entries may pass to a line that is like theirs.
  attach(entries, gone = []) {
    const taken = new Set(entries.map((entry) => entry.correction));
    const give = (entry, correction) => {
      taken.add((entry.correction = correction));
      if (correction.line !== entry.source) this.update(entry, { line: entry.source });
    };
    // The surest sign comes first, and a message's key alone last.
    const names = [
      (each) => JSON.stringify([each.place, each.source, each.number]),
      (each) => JSON.stringify([each.place, each.source]),
      (each) => JSON.stringify([each.place, each.line ?? each.source]),
      (each) => each.place.startsWith("[") && each.place,
    ];
    for (const nameOf of names) {
      const free = Map.groupBy([...this.#all].filter((each) => !taken.has(each)), nameOf);
      for (const entry of entries) {
        const correction = !entry.correction && nameOf(entry) && free.get(nameOf(entry))?.shift();
        if (correction) give(entry, correction);
      }
    }
    for (const { correction } of gone) {
      if (!correction || taken.has(correction)) continue;
      const rivals = entries.filter((entry) => entry.isWanted && !entry.correction);
      const scored = rivals.map((entry) => [likeness(correction.line, entry.source), entry]);
      const [score, entry] = scored.reduce((a, b) => (b[0] > a[0] ? b : a), [0]);
      if (score >= 0.5) give(entry, correction);
    }
  }
}

// The share of the shorter text that both start or end with.
function likeness(a, b) {
  const size = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < size && a[start] === b[start]) start++;
  while (start + end < size && a.at(-1 - end) === b.at(-1 - end)) end++;
  return (start + end) / size;
}
