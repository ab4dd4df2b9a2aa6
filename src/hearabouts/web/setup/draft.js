// A floor's plan while it is edited. The node sees nothing until `save`, so the map is the preview.
// Until then the browser keeps the draft, through a reload too.

import { call, request } from "../api.js";
import { toast } from "../dom.js";
import { chained, corners, extent, mapped, moved, positions } from "../map/geometry.js";
import { inStorage } from "./storage.js";

/** @typedef {Layout & {move: Move | null, unscaled: boolean}} State */

const GUESSED_WIDTH_M = 30;

/** @param {string} kind @param {string} type @param {unknown} coordinates @returns {Feature} */
export const feature = (kind, type, coordinates, name = "") => ({
  type: "Feature",
  properties: { kind, ...(name ? { name } : {}) },
  geometry: { type, coordinates },
});

/** @param {string} kind @param {XY[]} ring */
export const area = (kind, ring, name = "") => feature(kind, "Polygon", [[...ring, ring[0]]], name);

/** @param {Blob} file @returns {Promise<string>} */
const base64 = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(`${reader.result}`.split(",")[1]);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });

/** @param {Point[]} points @param {Move} move */
const movedPoints = (points, move) =>
  points.map((point) => {
    if (point.x === null || point.y === null) return point;
    const [x, y] = moved(move, [point.x, point.y]);
    return { ...point, x, y };
  });

/** Each floor's latest draft, so that Undo still works after a visit to another screen. @type {Map<string, Draft>} */
const drafts = new Map();

addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => draft.atRisk)) event.preventDefault();
});

export class Draft {
  /** @type {State[]} */ past = [];
  /** @type {(refit: boolean) => void} */ onChange = () => {};
  #restored = false;
  /** @type {State | undefined} the last that reached the browser's storage */ #stored;

  /** @param {import("../site.js").Key} key @param {Layout} layout */
  constructor(key, layout) {
    this.key = key;
    this.name = JSON.stringify(key);
    /** @type {State} */
    this.state = { ...layout, move: null, unscaled: false };
  }

  /** The floor's unsaved draft, or else a new one. @param {import("../site.js").Key} key @param {Layout} layout */
  static async open(key, layout) {
    const draft = new Draft(key, layout);
    const old = drafts.get(draft.name);
    if (old?.unsaved) return old;
    await draft.#restore();
    drafts.set(draft.name, draft);
    return draft;
  }

  get unsaved() {
    return this.#restored || this.past.length > 0;
  }

  /** Whether a reload would lose work. */
  get atRisk() {
    return this.unsaved && this.#stored !== this.state;
  }

  get empty() {
    return !this.state.features.length && !this.state.picture;
  }

  /** @param {Partial<State>} changes */
  change(changes, refit = false) {
    this.past.push(this.state);
    this.state = { ...this.state, ...changes };
    this.#store();
    this.onChange(refit);
  }

  undo() {
    const before = `${extent(this.state)}`;
    this.state = this.past.pop() ?? this.state;
    this.#store();
    this.onChange(before !== `${extent(this.state)}`);
  }

  async discard() {
    [this.past, this.#restored] = [[], false];
    await this.#store();
  }

  async #store() {
    const { state } = this;
    // The points are the node's, and the image is made again from its file.
    const record = { ...state, points: null, picture: state.picture && { ...state.picture, image: null } };
    const { name, unsaved } = this;
    try {
      await inStorage((store) => (unsaved ? store.put(record, name) : store.delete(name)));
      this.#stored = state;
    } catch {
      if (unsaved) toast("This browser cannot keep the draft through a reload. Save it before you leave.");
    }
  }

  async #restore() {
    // A browser with no storage has no draft, and `#store` tells the user so.
    const record = await inStorage((store) => store.get(this.name)).catch(() => undefined);
    if (!record) return;
    const { picture, move } = record;
    this.state = this.#stored = {
      ...record,
      points: move ? movedPoints(this.state.points, move) : this.state.points,
      picture: picture && { ...picture, image: await createImageBitmap(picture.file) },
    };
    this.#restored = true;
  }

  /** @param {Feature | null} old null adds @param {Feature | null} fresh null deletes */
  swap(old, fresh) {
    this.change({
      features: [...this.state.features.filter((each) => each !== old), ...(fresh ? [fresh] : [])],
    });
  }

  /** The change that moves every scan. @param {Move} move @returns {Partial<State>} */
  scansMoved(move) {
    const points = movedPoints(this.state.points, move);
    return { points, move: this.state.move ? chained(this.state.move, move) : move };
  }

  /** The drawing, the picture and the scans grow together, so each scan stays where it was on the plan.
   * @param {number} factor */
  rescale(factor) {
    const { features, picture } = this.state;
    /** @type {Move} */
    const move = [factor, 0, 0, 0];
    const bounds = /** @type {Box} */ (picture?.bounds.map((edge) => edge * factor));
    this.change(
      {
        ...this.scansMoved(move),
        features: features.map((each) => mapped(each, (xy) => moved(move, xy))),
        picture: picture && { ...picture, bounds },
        unscaled: false,
      },
      true,
    );
  }

  /** A plan replaces the drawing. A picture takes the place and the width of what was there. @param {File} file */
  async load(file) {
    if (/\.(pdf|svg|dwg|dxf)$/i.test(file.name))
      throw new Error("that kind of drawing cannot be read; upload a screenshot of it instead");
    if (!file.type.startsWith("image/") && !/\.pgm$/i.test(file.name)) {
      const { features, anchor } = await call("POST", "drafts/plan", { body: file, query: this.key });
      return this.change({ features, anchor, picture: null, unscaled: false }, true);
    }
    const clean = await (await request("POST", "drafts/picture", { body: file })).blob();
    const image = await createImageBitmap(clean);
    const { picture, points, unscaled } = this.state;
    const first = this.empty && !positions(points).length;
    const [left, bottom, right] = first ? [0, 0, GUESSED_WIDTH_M] : (picture?.bounds ?? extent(this.state));
    /** @type {Box} */
    const bounds = [left, bottom, right, bottom + ((right - left) * image.height) / image.width];
    this.change({ picture: { image, bounds, file: clean, saved: false }, unscaled: first || unscaled }, true);
  }

  /** Replace the walkable area by what the node finds in the picture. */
  async findWalls() {
    const { picture, features } = this.state;
    if (!picture) return;
    const [left, bottom, right] = picture.bounds;
    /** @type {{features: Feature[]}} */
    const found = await call("POST", "drafts/plan", {
      body: picture.file,
      query: { scale: (right - left) / picture.image.width },
    });
    const placed = found.features.map((each) => mapped(each, (xy) => moved([1, 0, left, bottom], xy)));
    this.change({ features: [...placed, ...features.filter((each) => each.properties.kind !== "walkable")] });
  }

  async save() {
    const { picture, anchor, move, version } = this.state;
    let { features } = this.state;
    const hasFloor = features.some((each) => ["walkable", "room"].includes(each.properties.kind));
    if (picture && !hasFloor) features = [area("walkable", corners(picture.bounds)), ...features];
    const body = {
      version,
      plan: features.length ? { type: "FeatureCollection", units: "m", anchor, features } : null,
      picture_bounds: picture?.bounds ?? null,
      picture: picture && !picture.saved ? await base64(picture.file) : null,
      move_scans: move,
    };
    await call("PUT", "layout", { query: this.key, body });
    await this.discard();
  }
}
