// A change in plain words.

import { now } from "../api.js";
import { ago } from "../format.js";

/**
 * @typedef {{x: number | null, y: number | null, room: string | null}} Spot
 * @typedef {object} Change
 * @property {string} transmitter
 * @property {"vanished" | "moved" | "appeared"} kind
 * @property {keyof typeof STATES} state
 * @property {boolean} open
 * @property {number | null} time
 * @property {Spot | null} was
 * @property {Spot | null} now
 * @property {string | null} replaces
 * @property {number} share
 * @property {boolean} matters
 * @typedef {Change & {successor?: Change}} Story a change, with the transmitter that seems to have replaced it
 */

const KINDS = {
  vanished: ["is gone", "may be gone"],
  moved: ["has moved", "may have moved"],
  appeared: ["is new", "may be new"],
};
const STATES = {
  suspected: "The signs are too slight to act on, so it is still used.",
  ignored: "Ignored for now.",
  learned: "Learned from devices' scans.",
  resurveyed: "Repaired by a survey.",
  withdrawn: "Back as the survey found it.",
};

/** @param {number} share */
export const percent = (share) => (share < 0.01 ? "under 1%" : `${Math.round(100 * share)}%`);

/** A replaced access point is two changes, and one story. @param {Change[]} changes @returns {Story[]} */
export function stories(changes) {
  const successorOf = (/** @type {Change} */ gone) =>
    changes.find((each) => each.replaces === gone.transmitter && each.open === gone.open);
  const told = changes.map((change) => ({ ...change, successor: successorOf(change) }));
  return told.filter((story) => told.every(({ successor }) => successor?.transmitter !== story.transmitter));
}

/** @param {Spot} spot */
const at = ({ x, y, room }) => (room ? `in ${room}` : `near (${x?.toFixed(0)}, ${y?.toFixed(0)})`);

/** @param {Story} story */
export function headline({ transmitter, kind, state, successor }) {
  const [sure, unsure] = successor ? ["was replaced", "may have been replaced"] : KINDS[kind];
  return `${transmitter} ${state === "suspected" ? unsure : sure}`;
}

/** @param {Story} story */
export function detail(story) {
  const { was, successor, share, time } = story;
  return [
    successor && `Its likely replacement is ${successor.transmitter}.`,
    was && `It was loudest ${at(was)}${story.now ? `, and is now loudest ${at(story.now)}` : ""}.`,
    !was && story.now && `It is loudest ${at(story.now)}.`,
    story.open && successor?.state === "learned"
      ? "The old one is ignored, and the new one learned."
      : story.kind === "appeared" && story.state === "withdrawn"
        ? "It has gone again."
        : STATES[story.state],
    story.open && `Share of the signal: ${percent(share)}.`,
    time !== null && `Noticed ${ago(now() - time)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
