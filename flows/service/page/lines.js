// A typed text, as one entry for each line.

import { Entry } from "./entry.js";
import { tell } from "./notices.js";
import { Sheet } from "./sheet.js";
import { counted } from "./text.js";

const LINE = /\S([^\n]*\S)?/g;

export class TextSheet extends Sheet {
  title = "Translation";
  #text = "";

  setText(text) {
    this.#text = text;
    const known = Map.groupBy(this.entries, (entry) => entry.source);
    const fresh = (line) => Object.assign(new Entry({ text: line }), { isWanted: true });
    this.setEntries((text.match(LINE) ?? []).map((line) => known.get(line)?.shift() ?? fresh(line)));
  }

  // With the source's blank lines and indentation.
  async copy() {
    tell("Waiting for the translation…");
    await this.settled();
    const missing = this.entries.filter((entry) => !entry.text.trim());
    if (missing.length) {
      const [{ number, failure }] = missing;
      const which = missing.length > 1 ? `${counted(missing.length, "row")}, from row ${number} on, have` : `row ${number} has`;
      throw new Error(`Nothing was copied, since ${which} no translation. ${failure}`);
    }
    const texts = this.entries.map((entry) => entry.text.trim()).values();
    await toClipboard(this.#text.replace(LINE, () => texts.next().value));
    const doubtful = this.entries.find((entry) => entry.fault || entry.isOutOfDate);
    tell(doubtful ? `Copied, but row ${doubtful.number} is faulty or out of date.` : "Copied.");
  }
}

// Plain HTTP to another machine has only the older way.
async function toClipboard(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!isCopied) throw new Error("The browser did not allow the copy. Press Copy again.");
}
