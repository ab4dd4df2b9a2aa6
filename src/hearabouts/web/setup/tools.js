// The drawing tools. Each collects taps on the map, and then changes the draft.

import { ask, button, field, fill, h, muted, numberField } from "../dom.js";
import { metres } from "../format.js";
import {
  boxOf,
  corners,
  crossesItself,
  distance,
  featureAt,
  mapped,
  moveBetween,
  nearest,
  paths,
  positions,
} from "../map/geometry.js";
import { trace } from "../map/pen.js";
import { area, feature } from "./draft.js";

/** @param {string} what */
const outline = (what) => [
  `Outline ${what}: tap its corners, or two opposite ones.`,
  "Tap the next corner, or the opposite one.",
  "Tap more corners, or Finish.",
];
const MOST_HANDLES = 150;

/** A tool with `taps` finishes by itself after so many. Each tap moves on to the next hint.
 * @type {Record<string, {name: string, hints: string[], taps?: number, area?: boolean}>} */
const TOOLS = {
  select: { name: "Select", hints: [""] },
  scale: { name: "Scale", hints: ["Tap one end of a length that you know.", "Tap its other end."], taps: 2 },
  walkable: { name: "Walkable", hints: outline("floor to add"), area: true },
  room: { name: "Room", hints: outline("a room"), area: true },
  wall: { name: "Wall", hints: ["Tap along the wall, then Finish."] },
  door: { name: "Door", hints: ["Tap one side of the doorway.", "Tap its other side."], taps: 2 },
  connector: { name: "Stairs", hints: outline("stairs or a lift"), area: true },
  obstacle: { name: "Obstacle", hints: outline("where nobody walks"), area: true },
  align: {
    name: "",
    hints: [
      "Tap a surveyed point.",
      "Tap where it belongs.",
      "Tap another, far from the first.",
      "Tap where that belongs.",
    ],
    taps: 4,
  },
};

export class Tools {
  tool = "select";
  /** @type {XY[]} */ taps = [];
  /** @type {Feature | undefined} */ selected;
  /** The name that the next room is offered. */ roomName = "";
  onChange = () => {};
  actions = h("div", "row");
  buttons = Object.entries(TOOLS)
    .filter(([, { name }]) => name)
    .map(([tool, { name }]) => button(name, () => this.use(tool), { value: tool }));
  element = h(
    "div",
    "stack",
    h("div", { className: "tools", role: "group", ariaLabel: "Tools" }, ...this.buttons),
    this.actions,
  );

  /** @param {import("./draft.js").Draft} draft @param {import("../map/view.js").View} view */
  constructor(draft, view) {
    this.draft = draft;
    this.view = view;
  }

  /** @param {string} tool @param {Feature} [selected] */
  use(tool, selected) {
    [this.tool, this.taps, this.selected] = [tool, [], selected];
    this.#render();
  }

  /** @param {string} name */
  drawRoom(name) {
    this.roomName = name;
    this.use("room");
  }

  /** Take back the last tap, or else the last change to the plan. */
  undo() {
    if (this.taps.pop()) this.#render();
    else this.draft.undo();
  }

  #render() {
    const { view, draft, selected, taps } = this;
    const tool = TOOLS[this.tool];
    for (const each of this.buttons) each.ariaPressed = `${each.value === this.tool}`;
    const drawing = this.tool !== "select" && !tool.taps;
    fill(
      this.actions,
      drawing && button("Finish", () => this.#finish(), { className: "primary", disabled: taps.length < 2 }),
      drawing && button("Start again", () => this.use(this.tool), { disabled: !taps.length }),
      selected?.properties.name &&
        button("Rename", () =>
          this.#name(selected.properties.name, (name) =>
            draft.swap(selected, { ...selected, properties: { ...selected.properties, name } }),
          ),
        ),
      selected &&
        button(
          `Delete ${TOOLS[selected.properties.kind].name.toLowerCase()}`,
          () => draft.swap(selected, null),
          "danger",
        ),
    );
    this.actions.hidden = !this.actions.children.length;
    const movable = this.#placeHandles();
    view.onPick(
      (xy) => this.#tap(xy),
      movable ? "Drag a corner to move it." : (tool.hints[taps.length] ?? tool.hints.at(-1)),
    );
    const surveyed = positions(draft.state.points);
    const lines = selected
      ? paths(selected)
      : this.tool === "align"
        ? [taps.slice(0, 2), taps.slice(2)]
        : [taps];
    const ring = tool.area && taps.length > 1 ? this.#ring : null;
    view.marks((pen) => {
      for (const xy of surveyed) pen.dot(xy, 2, "text", "floor");
      if (ring) pen.shape(trace([ring]), { fill: "mark", alpha: 0.2 });
      pen.shape(trace(ring && taps.length === 2 ? [[...ring, ring[0]]] : lines), {
        stroke: "mark",
        width: 3,
      });
      for (const xy of taps) pen.dot(xy, 5, "mark", "floor");
    });
    this.onChange();
  }

  /** The area that the taps enclose. Two are a rectangle's opposite corners. */
  get #ring() {
    return this.taps.length === 2 ? corners(boxOf(this.taps)) : this.taps;
  }

  #placeHandles() {
    const { view, selected } = this;
    view.handles.clearLayers();
    const vertices = selected
      ? [
          ...new Map(
            paths(selected)
              .flat()
              .map((xy) => [`${xy}`, xy]),
          ).values(),
        ]
      : [];
    if (!selected || vertices.length > MOST_HANDLES) return false;
    vertices.forEach((from, number) => {
      /** @param {XY} to */
      const moveTo = (to) => {
        const changed = mapped(selected, (xy) => (distance(xy, from) ? xy : to));
        this.draft.swap(selected, changed);
        this.use("select", changed);
      };
      const icon = L.divIcon({ className: "corner", iconSize: [24, 24] });
      const handle = L.marker([from[1], from[0]], {
        icon,
        draggable: true,
        title: `Corner ${number + 1}`,
      }).addTo(view.handles);
      handle.on("dragend", () =>
        moveTo(this.#snapped([handle.getLatLng().lng, handle.getLatLng().lat], from)),
      );
      handle.getElement()?.addEventListener("keydown", (event) => {
        const step = { ArrowLeft: [-0.1, 0], ArrowRight: [0.1, 0], ArrowDown: [0, -0.1], ArrowUp: [0, 0.1] }[
          event.key
        ];
        if (!step) return;
        event.stopPropagation();
        moveTo([from[0] + step[0], from[1] + step[1]]);
        /** @type {L.Marker} */ (view.handles.getLayers()[number])?.getElement()?.focus();
      });
    });
    return true;
  }

  /** On a corner nearby, or else level with the last tap, so that walls meet and run straight.
   * @param {XY} xy @param {XY} [except] @returns {XY} */
  #snapped(xy, except) {
    const [reach, last] = [this.view.reach * 0.7, this.taps.at(-1)];
    const vertices = this.draft.state.features
      .flatMap(paths)
      .flat()
      .filter((each) => !except || distance(each, except));
    /** @param {0 | 1} axis */
    const level = (axis) =>
      last && Math.abs(last[axis] - xy[axis]) < reach / 2 ? last[axis] : Math.round(xy[axis] * 100) / 100;
    return nearest(vertices, (each) => distance(each, xy), reach) ?? [level(0), level(1)];
  }

  /** @param {XY} xy */
  #tap(xy) {
    const { tool, taps, view } = this;
    const { features, points } = this.draft.state;
    if (tool === "select") return this.use("select", featureAt(features, xy, view.reach));
    if (tool === "align") {
      const surveyed = taps.length % 2 ? [] : positions(points);
      taps.push(nearest(surveyed, (each) => distance(each, xy), view.reach) ?? xy);
    } else {
      const closes = TOOLS[tool].area && taps.length > 2 && distance(taps[0], xy) < view.reach;
      if (closes) return this.#finish();
      const at = this.#snapped(xy);
      const distinctFrom = tool === "wall" ? taps.slice(-1) : taps; // a wall may come back to its start
      if (distinctFrom.every((each) => distance(each, at))) taps.push(at);
    }
    if (taps.length === TOOLS[tool].taps) this.#finish();
    else this.#render();
  }

  #finish() {
    const { draft, taps, tool } = this;
    if (TOOLS[tool].area) return this.#addArea();
    if (tool === "wall" || tool === "door") return draft.swap(null, feature(tool, "LineString", taps));
    this.use(tool === "scale" ? tool : "select"); // after Cancel, the length can be tapped again
    if (tool === "scale") return this.#askLength(distance(taps[0], taps[1]));
    if (Math.min(distance(taps[0], taps[2]), distance(taps[1], taps[3])) < this.view.reach)
      throw new Error("choose two points that are farther apart");
    draft.change(draft.scansMoved(moveBetween(taps)));
  }

  /** The taps stay until the area is added, so that a refusal or Cancel loses none. */
  #addArea() {
    const [{ draft, tool }, ring] = [this, this.#ring];
    const [left, bottom, right, top] = boxOf(ring);
    if (left === right || bottom === top) throw new Error("those corners are in a line, and enclose nothing");
    if (crossesItself(ring)) throw new Error("that outline crosses itself; Undo takes back a corner");
    /** @param {string} name */
    const add = (name) => {
      this.roomName = "";
      draft.swap(null, area(tool, ring, name));
    };
    if (tool === "room" || tool === "connector") this.#name(tool === "room" ? this.roomName : "", add);
    else add("");
  }

  /** @param {number} drawn */
  #askLength(drawn) {
    const note = this.draft.state.unscaled
      ? "The longer the line, the better the scale."
      : `It is ${metres(drawn)} now. Scans stay where they are on the plan.`;
    ask(
      "How long is that?",
      [numberField("Length in metres", "length", "", 0.1, 2000), muted(note)],
      "Set scale",
      ({ length }) => this.draft.rescale(Number(length) / drawn),
    );
  }

  /** @param {string | undefined} value @param {(name: string) => void} apply */
  #name(value, apply) {
    const note = this.tool === "connector" && muted("Give stairs or a lift the same name on each floor.");
    ask(
      "What is it called?",
      [field("Name", "name", { required: true, value }), note],
      "Set name",
      ({ name }) => apply(name),
    );
  }
}
