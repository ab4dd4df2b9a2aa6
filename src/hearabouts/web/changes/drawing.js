import { trace } from "../map/pen.js";
import { legendKey } from "../map/view.js";

/** @param {import("./words.js").Spot | null | undefined} spot @returns {XY | null} */
const placed = (spot) => (spot && spot.x !== null && spot.y !== null ? [spot.x, spot.y] : null);

/** Each story's number, where it was and is loudest.
 * @param {import("../map/view.js").View} view @param {import("./words.js").Story[]} stories */
export function drawChanges(view, stories) {
  const ends = stories.map((story) => [placed(story.was), placed(story.now)]);
  const moves = trace(ends.flatMap(([was, now]) => (was && now ? [[was, now]] : [])));
  view.marks((pen) => {
    pen.shape(moves, { stroke: "mark", width: 2, dash: [5, 4] });
    for (const [was] of ends) if (was) pen.dot(was, 10, "mark", "floor");
    for (const [, now] of ends) if (now) pen.dot(now, 6, "accent", "floor");
    for (const [index, pair] of ends.entries())
      for (const xy of pair) if (xy) pen.label(xy, `${index + 1}`, { drop: -21, tag: true });
  });
  if (ends.flat().some(Boolean)) view.legend(legendKey("stop", "Was loudest"), legendKey("", "Loudest now"));
}
