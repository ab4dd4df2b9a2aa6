import { boxOf, isArea, paths } from "./geometry.js";
import { trace } from "./pen.js";

/** @typedef {(pen: import("./pen.js").Pen, floor?: Path2D) => void} Painter */

/** Outlines run one way round and holes the other, so that areas that overlap fill as their union.
 * @param {Feature} feature @returns {XY[][]} */
function wound(feature) {
  if (!isArea(feature)) return paths(feature);
  const { type, coordinates } = feature.geometry;
  return /** @type {XY[][][]} */ (type === "Polygon" ? [coordinates] : coordinates).flatMap((rings) =>
    rings.map((ring, hole) => {
      const area = ring.slice(1).reduce((sum, [x, y], n) => sum + ring[n][0] * y - x * ring[n][1], 0);
      return area > 0 === !hole ? ring : [...ring].reverse();
    }),
  );
}

/** Makes the paths once, and returns what draws them with a heat map under the walls. @param {Layout} layout */
export function planPainter({ features, picture }, named = true) {
  /** @param {string} kind */
  const ofKind = (kind) => features.filter((feature) => feature.properties.kind === kind);
  const [walkable, rooms, obstacles, walls, doors, connectors] = [
    "walkable",
    "room",
    "obstacle",
    "wall",
    "door",
    "connector",
  ].map((kind) => trace(ofKind(kind).flatMap(wound)));
  const floor = ofKind("walkable").length ? walkable : ofKind("room").length ? rooms : undefined;
  const joined = ofKind("walkable").length > 1;
  const names = features.flatMap((feature) => {
    const { name } = feature.properties;
    const [left, bottom, right, top] = boxOf(paths(feature).flat());
    const centre = /** @type {XY} */ ([(left + right) / 2, (bottom + top) / 2]);
    return name && named ? [{ name, centre, width: isArea(feature) ? right - left : Infinity }] : [];
  });

  /** @param {import("./pen.js").Pen} pen @param {Painter | null} heat */
  return (pen, heat) => {
    const width = Math.min(Math.max(0.12 * pen.scale, 1), 3);
    // The floor then covers the inner half of this line, and all of it where two areas meet.
    if (joined) pen.shape(walkable, { stroke: "wall", width: 2 * width });
    if (floor) pen.shape(floor, { fill: "floor" });
    if (picture) {
      const [left, bottom, right, top] = picture.bounds;
      Object.assign(pen.ink, { globalAlpha: features.length ? 0.5 : 1, filter: pen.colour("picture") });
      pen.ink.drawImage(
        picture.image,
        ...pen.pixel([left, top]),
        (right - left) * pen.scale,
        (top - bottom) * pen.scale,
      );
      Object.assign(pen.ink, { globalAlpha: 1, filter: "none" });
    }
    heat?.(pen, floor);
    pen.shape(obstacles, { fill: "obstacle", stroke: "edge", width: 0.6 });
    pen.shape(rooms, { stroke: "edge", alpha: 0.6, dash: [2, 4] });
    pen.shape(connectors, { fill: "accent-soft", stroke: "accent", dash: [4, 3] });
    if (!joined) pen.shape(walkable, { stroke: "wall", width });
    pen.shape(walls, { stroke: "wall", width });
    pen.shape(doors, { stroke: "floor", width: width + 2 });
    pen.shape(doors, { stroke: "accent", width: 1.5, dash: [2, 3] });
    for (const { name, centre, width } of names)
      pen.label(centre, name, { colour: "muted", room: width * pen.scale });
  };
}
