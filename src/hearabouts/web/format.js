/** @param {number | null} value */
export const metres = (value) => (value === null ? "–" : `${value.toFixed(1)} m`);

/** @param {number | null} seconds */
export function duration(seconds) {
  if (seconds === null) return "–";
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** @param {number | null} seconds */
export const ago = (seconds) =>
  seconds === null ? "never" : seconds < 3 ? "just now" : `${duration(seconds)} ago`;

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} bytes */
export const gigabytes = (bytes) => `${(bytes / 1e9).toFixed(bytes < 1e10 ? 1 : 0)} GB`;

/** @param {{building: string | null, floor: string | null}} place */
export function floorName({ building, floor }) {
  const level = /^-?\d+$/.test(floor ?? "") ? `Floor ${floor}` : floor;
  return [level, building].filter(Boolean).join(", ") || "Unnamed floor";
}
