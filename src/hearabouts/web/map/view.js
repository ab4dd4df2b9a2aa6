// The map. Leaflet handles the gestures, and two canvases draw: one for the floor, one for what moves over it.

import { attempt, byId, fill, h, write } from "../dom.js";
import { extent, positions } from "./geometry.js";
import { Pen } from "./pen.js";
import { planPainter } from "./plan.js";

/** @typedef {import("./plan.js").Painter} Painter */

const FINGER_PX = 14;
const WALKING_ZOOM = 2.5; // about 6 pixels to a metre

/** An entry of the legend. @param {string} kind its class in the style sheet @param {string} text */
export const legendKey = (kind, text) => h("span", `key ${kind}`, text);

export class View {
  /** @type {ReturnType<planPainter> | null} */ #plan = null;
  /** @type {Painter | null} */ #heat = null;
  /** @type {Painter | null} */ #marks = null;
  /** @type {((xy: XY) => unknown) | null} */ #pick = null;
  /** @type {Box} */ #box = [0, 0, 1, 1];
  #pens = [new Pen(h("canvas")), new Pen(h("canvas"))];
  #frame = 0;
  #floorChanged = false;
  #shown = "";
  #movedByUser = false; // once the user has moved the map, a change of size no longer fits it again

  /** @param {HTMLElement} element */
  constructor(element) {
    element.append(...this.#pens.map((pen) => pen.canvas));
    this.map = L.map(element, {
      crs: L.CRS.Simple,
      minZoom: -3,
      maxZoom: 8,
      zoomSnap: 0,
      zoomAnimation: false,
      zoomControl: false,
      doubleClickZoom: false,
      attributionControl: false,
      trackResize: false,
      keyboardPanDelta: 20,
    }).setView([0, 0], 4);
    L.control.zoom({ position: "topright" }).addTo(this.map);
    L.control.scale({ position: "bottomright", imperial: false }).addTo(this.map);
    this.handles = L.layerGroup().addTo(this.map);
    /** @param {L.LatLng} at */
    const picked = (at) => attempt(element, () => this.#pick?.([at.lng, at.lat]));
    this.map.on("move zoom", () => this.redraw(true));
    this.map.on("dragstart zoomstart keydown", () => (this.#movedByUser = true));
    this.map.on("click", (event) => picked(event.latlng));
    element.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.target !== element) return;
      event.preventDefault(); // or it would also press the button of a dialog that the pick opens
      picked(this.map.getCenter());
    });
    new ResizeObserver(() => {
      this.map.invalidateSize({ animate: false });
      if (!this.#movedByUser) this.fit();
      this.redraw(true);
    }).observe(element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw(true));
  }

  /** How far from a thing a tap may land, in metres. */
  get reach() {
    return FINGER_PX / 2 ** this.map.getZoom();
  }

  /** Clear it for a new screen, and keep the zoom if `name` is as before. @param {Layout} layout @param {string} name */
  reset(layout, name) {
    this.#heat = this.#marks = null;
    this.handles.clearLayers();
    this.onPick(null);
    this.legend();
    this.show(layout);
    if (name !== this.#shown) this.fit();
    this.#shown = name;
  }

  /** @param {Layout} layout */
  show(layout, { named = true } = {}) {
    [this.#plan, this.#box] = [planPainter(layout, named), extent(layout)];
    this.map
      .getContainer()
      .classList.toggle("empty", !layout.features.length && !layout.picture && !layout.points.length);
    this.redraw(true);
  }

  fit() {
    const [left, bottom, right, top] = this.#box;
    this.map.invalidateSize({ animate: false });
    const margin = Math.min(this.map.getSize().x * 0.045, 48);
    if (margin)
      this.map.fitBounds(
        [
          [bottom, left],
          [top, right],
        ],
        { padding: [margin, 46], animate: false },
      );
    this.#movedByUser = false;
  }

  /** Bring a place into sight, and close in on it if the whole floor is too large to walk by. @param {XY} xy */
  reveal([x, y]) {
    if (!this.#movedByUser && this.map.getZoom() < WALKING_ZOOM) {
      this.map.setView([y, x], WALKING_ZOOM + 0.5, { animate: false });
      this.#movedByUser = true;
    }
    if (this.#movedByUser) this.map.panInside([y, x], { padding: [50, 50], animate: false });
  }

  /** @param {Painter | null} painter */
  heat(painter) {
    this.#heat = painter;
    this.redraw(true);
  }

  /** @param {Painter | null} painter */
  marks(painter) {
    this.#marks = painter;
    this.redraw();
  }

  /** Mark the surveyed points, and nothing else. @param {Point[]} points */
  markSurveyed(points, radius = 2) {
    const places = positions(points);
    this.marks((pen) => places.forEach((xy) => pen.dot(xy, radius, "text", "floor")));
    this.legend(places.length > 0 && legendKey("point", "Surveyed point"));
  }

  /** @param {Child[]} keys */
  legend(...keys) {
    fill(byId("legend"), ...keys);
  }

  /** @param {((xy: XY) => unknown) | null} action for a tap on the map, or Enter @param {string} hint */
  onPick(action, hint = "") {
    this.#pick = action;
    this.map.getContainer().classList.toggle("picking", Boolean(hint));
    write(byId("hint"), hint);
  }

  redraw(floorToo = false) {
    this.#floorChanged ||= floorToo;
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      const [under, over] = this.#pens;
      if (this.#floorChanged) {
        under.begin(this.map);
        this.#plan?.(under, this.#heat);
      }
      [this.#frame, this.#floorChanged] = [0, false];
      over.begin(this.map);
      this.#marks?.(over);
    });
  }
}
