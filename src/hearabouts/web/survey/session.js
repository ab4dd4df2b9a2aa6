// A survey as the surveyor's phone knows it. A tap is stored in the browser, with its time, before it is
// sent, and the node ignores a repeat. So a reload, a locked screen or a dead zone loses nothing.

import { call, kept, newId, now, Refusal } from "../api.js";
import { explain, toast } from "../dom.js";
import { distance } from "../map/geometry.js";

const STAY_S = 12;
const THROTTLED_STAY_S = 120; // Android's allowance comes back within two minutes
const PATIENCE_MS = 8000;
const ENDING = "-end";

/**
 * @typedef {object} Notes
 * @property {(Tap | {undo: string})[]} outbox
 * @property {{id: string, at: XY, until: number} | null} scanning
 * @property {XY | null} instead where the surveyor stands, if not at the next stop
 * @property {{id: string, at: XY}[]} passed stops dealt with while the node was out of reach
 * @property {XYZ | null} mark the last one of a walk
 */

export class SurveySession {
  offline = false;
  missed = false;
  gone = false;
  onChange = () => {};
  #turn = Promise.resolve();

  /** @param {Survey} survey */
  constructor(survey) {
    this.survey = survey;
    /** @type {Notes} */
    this.notes = kept.get(`survey.${survey.id}`) ?? {
      outbox: [],
      scanning: null,
      instead: null,
      passed: [],
      mark: null,
    };
  }

  /** The stops to come. With no node to ask, those of its last route. */
  get stops() {
    return this.survey.guidance.stops.filter((stop) =>
      this.notes.passed.every(({ at }) => distance(at, stop) > 0),
    );
  }

  /** @returns {XY | undefined} */
  get stop() {
    return this.notes.scanning?.at ?? this.notes.instead ?? this.stops[0];
  }

  /** The id of the last thing that the surveyor did and has not taken back. */
  get undoable() {
    const { outbox } = this.notes;
    const ids = [...this.survey.taps, ...outbox].flatMap((each) => ("id" in each ? [each.id] : []));
    return ids.findLast(
      (id) => !id.endsWith(ENDING) && !outbox.some((each) => "undo" in each && each.undo === id),
    );
  }

  scan() {
    const [id, at, time] = [newId(), this.stop, now()];
    if (!at) return;
    const seconds = this.survey.scanner.throttled ? THROTTLED_STAY_S : STAY_S;
    this.missed = false;
    this.#note(
      { scanning: { id, at, until: time + seconds }, instead: null },
      { id, kind: "scan", at, time, seconds },
    );
  }

  /** Close the stop, so that scans made on the way to the next are not given its position. */
  leave() {
    const { scanning, passed } = this.notes;
    if (!scanning) return;
    const { id, at } = scanning;
    this.#note(
      { scanning: null, passed: this.offline ? [...passed, { id, at }] : passed },
      { id: id + ENDING, kind: "move", at, time: now() },
    );
  }

  /** The node skips whichever stop is next when it hears, so a skip is not queued for later. */
  skip() {
    const [id, { instead, passed }] = [newId(), this.notes];
    if (instead) this.#note({ instead: null });
    else if (this.offline) this.#note({ passed: [...passed, { id, at: this.stops[0] }] });
    else this.#note({}, { id, kind: "skip" });
  }

  /** @param {XY} at */
  standAt(at) {
    this.#note({ instead: at }, { id: newId(), kind: "move", at, time: now() });
  }

  /** Each leg of a walk is a tap of its own, which can be undone alone. @param {XY | null} at null ends the walk */
  mark(at) {
    const [last, mark] = [this.notes.mark, at && /** @type {XYZ} */ ([...at, now()])];
    this.#note(
      { mark, instead: null },
      ...(last && mark ? [{ id: newId(), kind: "walk", marks: [last, mark] }] : []),
    );
  }

  undo() {
    const id = this.undoable;
    if (!id) return;
    const ended = [...this.survey.taps, ...this.notes.outbox].some(
      (each) => "id" in each && each.id === id + ENDING,
    );
    const passed = this.notes.passed.filter((each) => each.id !== id);
    this.#note(
      { scanning: null, instead: null, mark: null, passed },
      ...(ended ? [{ undo: id + ENDING }] : []),
      { undo: id },
    );
  }

  async end() {
    await this.sync();
    if (this.notes.outbox.length)
      throw new Error("some taps have not reached the node; get back in range first");
    await call("POST", `surveys/${this.survey.id}/end`);
    kept.set(`survey.${this.survey.id}`, null);
  }

  /** Deliver the outbox in order, or just ask for news. One exchange runs at a time. */
  sync() {
    return (this.#turn = this.#turn.then(() => this.#exchange()));
  }

  /** @param {Partial<Notes>} changes @param {Notes["outbox"]} taps */
  #note(changes, ...taps) {
    this.notes = { ...this.notes, outbox: [...this.notes.outbox, ...taps], ...changes };
    kept.set(`survey.${this.survey.id}`, this.notes);
    this.onChange();
    if (taps.length) this.sync();
  }

  async #exchange() {
    do {
      const next = this.notes.outbox.at(0);
      const [method, path] = !next
        ? ["GET", ""]
        : "undo" in next
          ? ["DELETE", `/taps/${next.undo}`]
          : ["POST", "/taps"];
      try {
        const options = {
          body: method === "POST" ? next : undefined,
          signal: AbortSignal.timeout(PATIENCE_MS),
        };
        this.survey = await call(method, `surveys/${this.survey.id}${path}`, options);
        this.offline = false;
      } catch (error) {
        this.offline = !(error instanceof Refusal) || error.temporary;
        if (this.offline) break;
        this.gone = !next;
        if (method === "POST") {
          toast(explain(error));
          this.#note({ scanning: null, instead: null });
        }
      }
      if (next) this.#note({ outbox: this.notes.outbox.slice(1), passed: [] });
    } while (this.notes.outbox.length);
    this.#review();
  }

  #review() {
    const { scanning, passed } = this.notes;
    if (passed.length && !this.offline) this.#note({ passed: [] });
    const counted = this.survey.taps.some((tap) => tap.id === scanning?.id && tap.scans);
    if (scanning && (counted || now() > scanning.until)) {
      this.missed = !counted && !this.offline;
      this.leave();
    }
    this.onChange();
  }
}
