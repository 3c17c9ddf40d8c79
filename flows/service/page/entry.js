// One message: its source, what its file had, the system's answer and the user's correction.

export class Entry {
  number = 0; // counted from 1, in the source's order
  answer = null; // text, origin, confidence, flags
  correction = null;
  isWanted = false; // It waits for an answer.
  failure = ""; // of the request for an answer
  row = null; // once it has been shown

  // `at` is the place of a file's message, and `translation` and `state` are what the file has.
  // `hidden` says what placeholders such as {x1} stand for.
  constructor({ text, key = "", context = "", plural = "", syntaxes = [], translation = "", state, hidden = {} }, at) {
    this.hidden = hidden;
    this.source = text;
    this.at = at;
    this.fields = { q: text, key, context, plural, syntaxes };
    this.place = key || context ? JSON.stringify([key, context, plural]) : plural;
    this.had = translation;
    this.approved = state === "approved" ? translation : "";
  }

  get uncorrected() {
    return this.answer?.text ?? this.had;
  }

  get text() {
    return this.correction?.text ?? this.uncorrected;
  }

  // What the last check of the correction found. It is stored with that, and so outlives a reload.
  get fault() {
    return this.correction?.fault ?? "";
  }

  get flags() {
    return this.correction?.flags ?? [];
  }

  // The source has changed since it was corrected, or someone has approved another translation.
  get isOutOfDate() {
    const { correction, source, approved } = this;
    if (!correction) return false;
    const isOverruled = !!approved && approved !== correction.approved && approved !== correction.text;
    return correction.source !== source || isOverruled;
  }

  get isDone() {
    return this.correction ? this.correction.isConfirmed && !this.isOutOfDate : !!this.approved;
  }

  // For sorting: what has no translation comes first, and what is done last.
  get trust() {
    if (this.isDone) return 101;
    return this.fault || this.isOutOfDate || !this.text ? -1 : (this.answer?.confidence ?? 0);
  }
}
