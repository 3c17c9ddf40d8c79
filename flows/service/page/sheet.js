// The entries of a text or a file, and the requests for their answers.

import { warn } from "./notices.js";
import { codesOf, post } from "./service.js";

const BATCH_ENTRIES = 25;
const BATCH_CHARACTERS = 2000;

export class Sheet {
  entries = [];
  isClosed = false;
  onchange = () => {};
  #loading = Promise.resolve();
  #confirming = Promise.resolve();

  constructor(pair, corrections) {
    this.pair = pair;
    this.corrections = corrections;
  }

  setEntries(entries) {
    const kept = new Set(entries);
    const gone = this.entries.filter((entry) => !kept.has(entry));
    this.entries = entries;
    entries.forEach((entry, at) => (entry.number = at + 1));
    this.corrections.attach(entries, gone);
  }

  // Why an entry's text is not used, if it is not.
  objection() {
    return "";
  }

  changed(...entries) {
    for (const entry of entries) entry.row?.show();
    if (!this.isClosed) this.onchange();
  }

  // Confirmations take turns, so that lessons are stored in the order of the user's keys.
  inTurn(work) {
    return (this.#confirming = this.#confirming.then(work, work));
  }

  async settled() {
    await this.#confirming;
    await this.#loading;
  }

  load(entries = []) {
    for (const entry of entries) Object.assign(entry, { isWanted: true, failure: "" });
    this.changed(...entries);
    return (this.#loading = this.#loading.then(async () => {
      for (let batch; !this.isClosed && (batch = this.#nextBatch()).length; ) await this.#ask(batch);
    }));
  }

  retry() {
    warn("");
    return this.load(this.entries.filter((entry) => entry.failure));
  }

  // A lesson may mend other rows. Asking again for all of a long file would take too long.
  follow(lesson, source, near = []) {
    const words = lesson.terms.map((term) => term.source.toLowerCase());
    const soon = new Set(near);
    const isTouched = (entry) =>
      soon.has(entry) || entry.source === source || words.some((word) => entry.source.toLowerCase().includes(word));
    this.load(this.entries.filter((entry) => entry.answer && !entry.correction && isTouched(entry)));
  }

  #nextBatch() {
    let size = 0;
    const wanted = this.entries.filter((entry) => entry.isWanted).slice(0, BATCH_ENTRIES);
    return wanted.filter((entry, at) => (size += entry.source.length) <= BATCH_CHARACTERS || !at);
  }

  async #ask(batch) {
    for (const entry of batch) entry.isWanted = false;
    try {
      const segments = batch.map((entry) => ({ ...entry.fields, ...codesOf(this.pair) }));
      const answers = await post("answers", this.pair, { segments });
      batch.forEach((entry, at) => (entry.answer = answers[at]));
    } catch (error) {
      // One text that is refused must not fail the others. Any other failure would meet them all.
      const isOfText = [400, 413].includes(error.status);
      if (isOfText && batch.length > 1) {
        for (const entry of batch) await this.#ask([entry]);
        return;
      }
      if (!isOfText) batch = [...batch, ...this.entries.filter((entry) => entry.isWanted)];
      for (const entry of batch) Object.assign(entry, { isWanted: false, failure: error.message });
      if (!this.isClosed) warn(error.message);
    }
    this.changed(...batch);
  }
}
