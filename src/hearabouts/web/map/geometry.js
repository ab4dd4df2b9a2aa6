/** @param {XY} a @param {XY} b */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** Each ring or line of a feature. A point is a line of one position. @param {Feature} feature @returns {XY[][]} */
export function paths({ geometry: { type, coordinates } }) {
  if (type === "Point") return [[coordinates]];
  if (type === "MultiPoint") return coordinates.map((/** @type {XY} */ xy) => [xy]);
  if (type === "LineString") return [coordinates];
  return type === "MultiPolygon" ? coordinates.flat() : coordinates;
}

/** @param {Feature} feature */
export const isArea = (feature) => feature.geometry.type.endsWith("Polygon");

/** @param {XY[]} points @returns {Box} */
export const boxOf = (points) =>
  points.reduce(
    (box, [x, y]) => [Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x), Math.max(box[3], y)],
    /** @type {Box} */ ([Infinity, Infinity, -Infinity, -Infinity]),
  );

/** @param {Box} box @returns {XY[]} */
export const corners = ([left, bottom, right, top]) => [
  [left, bottom],
  [right, bottom],
  [right, top],
  [left, top],
];

/** Those that have a position, which a room-only scan lacks. @param {Point[]} points @returns {XY[]} */
export const positions = (points) => points.flatMap(({ x, y }) => (x === null || y === null ? [] : [[x, y]]));

/** @param {Layout} layout @returns {Box} */
export function extent({ features, picture, points }) {
  const all = [
    ...features.flatMap(paths).flat(),
    ...positions(points),
    ...(picture ? corners(picture.bounds) : []),
  ];
  const box = boxOf(all.length ? all : [[0, 0]]);
  return [box[0], box[1], Math.max(box[2], box[0] + 1), Math.max(box[3], box[1] + 1)];
}

/** A copy with every position changed. @param {Feature} feature @param {(xy: XY) => XY} change @returns {Feature} */
export function mapped(feature, change) {
  /** @type {(nested: any) => any} */
  const visit = (nested) => (Array.isArray(nested[0]) ? nested.map(visit) : change(nested));
  return { ...feature, geometry: { ...feature.geometry, coordinates: visit(feature.geometry.coordinates) } };
}

/** @param {Move} move @param {XY} xy @returns {XY} */
export const moved = ([a, b, dx, dy], [x, y]) => [a * x - b * y + dx, b * x + a * y + dy];

/** One move after another. @param {Move} first @param {Move} then @returns {Move} */
export const chained = ([a, b, dx, dy], then) => [
  ...moved([then[0], then[1], 0, 0], [a, b]),
  ...moved(then, [dx, dy]),
];

/** The move that takes p to its new place, and q to its. @param {XY[]} pairs @returns {Move} */
export function moveBetween([p, newP, q, newQ]) {
  const [u, v, s, t] = [q[0] - p[0], q[1] - p[1], newQ[0] - newP[0], newQ[1] - newP[1]];
  const [a, b] = [(s * u + t * v) / (u * u + v * v), (t * u - s * v) / (u * u + v * v)];
  const [x, y] = moved([a, b, 0, 0], p);
  return [a, b, newP[0] - x, newP[1] - y];
}

/** @template T @param {T[]} items @param {(item: T) => number} gap @param {number} reach @returns {T | undefined} */
export function nearest(items, gap, reach) {
  let best;
  for (const item of items) {
    const away = gap(item);
    if (away < reach) [best, reach] = [item, away];
  }
  return best;
}

/** @param {XY} xy @param {XY} a @param {XY} b */
function toSegment(xy, a, b) {
  const [u, v] = [b[0] - a[0], b[1] - a[1]];
  const along = Math.min(Math.max(((xy[0] - a[0]) * u + (xy[1] - a[1]) * v) / (u * u + v * v || 1), 0), 1);
  return distance(xy, [a[0] + along * u, a[1] + along * v]);
}

/** Whether two sides of an outline cross. Touching does not count. @param {XY[]} ring not closed */
export function crossesItself(ring) {
  /** @type {(a: XY, b: XY, c: XY) => number} */
  const turn = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
  const sides = ring.map((end, n) => [ring[(n || ring.length) - 1], end]);
  return sides.some(([a, b]) =>
    sides.some(([c, d]) => turn(a, b, c) * turn(a, b, d) < 0 && turn(c, d, a) * turn(c, d, b) < 0),
  );
}

/** @param {XY[][]} rings @param {XY} xy */
function encloses(rings, [x, y]) {
  const crossed = rings.flatMap((ring) =>
    ring.slice(1).filter(([u, v], n) => {
      const [s, t] = ring[n];
      return v > y !== t > y && x < u + ((y - v) * (s - u)) / (t - v);
    }),
  );
  return crossed.length % 2 === 1;
}

/** The line within reach, a door before the wall that it lies on, or else the smallest area there.
 * @param {Feature[]} features @param {XY} xy @param {number} reach */
export function featureAt(features, xy, reach) {
  /** @param {Feature} feature */
  const gap = (feature) =>
    Math.min(
      ...paths(feature).flatMap((line) => line.map((end, n) => toSegment(xy, line[n - 1] ?? end, end))),
    ) - (feature.properties.kind === "door" ? reach / 4 : 0);
  /** @param {Feature} feature */
  const size = (feature) => {
    const [left, bottom, right, top] = boxOf(paths(feature).flat());
    return isArea(feature) && encloses(paths(feature), xy) ? (right - left) * (top - bottom) : Infinity;
  };
  return (
    nearest(
      features.filter((each) => !isArea(each)),
      gap,
      reach,
    ) ?? nearest(features, size, Infinity)
  );
}
