// Both ramps change steadily in lightness, so they read the same without colour vision.

import { h } from "../dom.js";

const STOPS = 4; // colours that the theme has for each ramp
const SHADES = 24;

export class Scale {
  /** @param {"error" | "signal"} ramp @param {number} low @param {number} high */
  constructor(ramp, low, high) {
    this.stops = Array.from({ length: STOPS }, (_, n) => `var(--${ramp}-${n})`);
    this.low = low;
    this.high = Math.max(high, low + 1);
  }

  /** @param {number} value */
  colour(value) {
    const share = Math.min(Math.max((value - this.low) / (this.high - this.low), 0), 1);
    const at = (Math.round(share * SHADES) / SHADES) * (STOPS - 1);
    const [from, to] = [this.stops[Math.floor(at)], this.stops[Math.ceil(at)]];
    return `color-mix(in srgb, ${from}, ${to} ${100 * (at % 1)}%)`;
  }

  /** @param {string} title @param {string} unit */
  legend(title, unit) {
    const bar = h("i");
    bar.style.background = `linear-gradient(90deg, ${this.stops})`;
    return h(
      "span",
      "ramp",
      h("b", {}, title),
      `${this.low}`,
      bar,
      `${this.high}${this.high > 0 ? "+" : ""} ${unit}`,
    );
  }

  /** @param {XYZ[]} cells @param {number} side in metres @returns {import("./plan.js").Painter} */
  painter(cells, side) {
    /** @type {Record<string, Path2D>} */
    const shades = {};
    const half = 0.53 * side; // the overlap hides the seams between shades
    for (const [x, y, value] of cells)
      (shades[this.colour(value)] ??= new Path2D()).rect(x - half, y - half, 2 * half, 2 * half);
    return (pen, clip) => Object.entries(shades).forEach(([fill, path]) => pen.shape(path, { fill, clip }));
  }
}
