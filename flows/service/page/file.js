// A document or a catalogue under review. The browser keeps the file, and the service keeps nothing.

import { Entry } from "./entry.js";
import { tell } from "./notices.js";
import { post, send } from "./service.js";
import { Sheet } from "./sheet.js";
import { byId, counted, element } from "./text.js";

const LINK_MILLISECONDS = 60_000;

export class FileSheet extends Sheet {
  #stored;

  // What the browser stores of a file. Its bytes are read now, since it may change on disk.
  static async review(given, pair, signal) {
    const file = new File([await given.arrayBuffer()], given.name);
    return { file, ...(await post("review", pair, { file }, signal)) };
  }

  setFile(stored) {
    [this.#stored, this.title] = [stored, stored.file.name];
    this.setEntries(stored.rows.map(({ message, at, answer }) => Object.assign(new Entry(message, at), { answer })));
  }

  // With the answers as lessons have changed them since.
  get stored() {
    this.entries.forEach((entry, at) => (this.#stored.rows[at].answer = entry.answer));
    return this.#stored;
  }

  objection({ correction, answer, isOutOfDate }) {
    if (isOutOfDate) return "Its source or its approved translation has changed.";
    if (correction || !answer) return "";
    if (answer.confidence < byId("least").valueAsNumber) return "Its confidence is too low.";
    return answer.isUnsafe && !this.#stored.marksReview ? "It may have another negation or number." : "";
  }

  #answerOf(entry) {
    const { text, correction, answer } = entry;
    if (!text.trim() || this.objection(entry) || text === entry.approved) return null;
    if (!correction) return answer && [text, answer.origin, answer.confidence, answer.flags];
    return entry.isDone ? [text, "person", 100, []] : [text, "model", answer?.confidence ?? 0, ["edited"]];
  }

  async download() {
    tell("Writing the file…");
    await this.settled();
    const { file } = this.#stored;
    const given = this.entries.map((entry) => [entry.at, this.#answerOf(entry)]).filter(([, own]) => own);
    const answers = JSON.stringify(Object.fromEntries(given));
    const response = await send("reviewed_file", this.pair, { file, answers }).catch((error) => this.#refused(error));
    const href = URL.createObjectURL(await response.blob());
    element("a", "", { href, download: file.name }).click();
    setTimeout(URL.revokeObjectURL, LINK_MILLISECONDS, href);
    const own = this.entries.filter((entry) => !entry.text.trim() || this.objection(entry));
    const leftOut = own.length + Number(response.headers.get("Left-Out"));
    tell(leftOut ? `Downloaded, without a new translation for ${counted(leftOut, "row")}.` : "Downloaded.");
  }

  #refused(error) {
    const faulty = this.entries.filter((entry) => error.faults?.[entry.at]);
    if (!faulty.length) throw error;
    for (const entry of faulty) {
      if (!entry.correction) this.corrections.set(entry, entry.text);
      this.corrections.update(entry, { fault: error.faults[entry.at] });
    }
    this.changed(...faulty);
    const message = `Nothing was downloaded. Mend or revert ${counted(faulty.length, "row")}, starting with row ${faulty[0].number}.`;
    throw Object.assign(new Error(message), { entry: faulty[0] });
  }
}
