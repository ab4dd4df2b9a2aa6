import { call, get, pause, Refusal } from "../api.js";
import { changesTab } from "../changes/tab.js";
import { ask, button, explain, fill, h, item, labelled, muted, select, stats } from "../dom.js";
import { count, metres } from "../format.js";
import { distance, nearest } from "../map/geometry.js";
import { Scale } from "../map/heat.js";
import { chooseFloor, deadEnd, refresh } from "../site.js";
import { cdf, quantile } from "./cdf.js";

/** @typedef {(context: import("../site.js").Context) => Promise<Child[]>} Tab */

const POINTS_LISTED = 50;

/** @type {Tab} */
async function errorTab({ key, layout, view, signal }) {
  /** @type {{mean_error_m: number, points: XYZ[]}} */
  const { mean_error_m: mean, points } = await get("maps/error", key);
  signal.throwIfAborted();
  view.show(layout, { named: false });
  const errors = points.map((point) => point[2]).sort((a, b) => a - b);
  const scale = new Scale("error", 0, Math.ceil(quantile(errors, 0.95)));
  const worstLast = [...points].sort((a, b) => a[2] - b[2]);
  view.marks((pen) =>
    worstLast.forEach(([x, y, error]) =>
      pen.dot(
        [x, y],
        Math.min(Math.max(0.4 * pen.scale, 3), 12),
        scale.colour(error),
        pen.scale > 8 ? "edge" : undefined,
      ),
    ),
  );
  view.legend(scale.legend("Error", "m"));
  return [
    stats({
      "Mean error": metres(mean),
      Median: metres(quantile(errors, 0.5)),
      "9 in 10 within": metres(quantile(errors, 0.9)),
    }),
    h("h2", {}, "Fixes within each distance"),
    cdf(errors),
    h(
      "small",
      {},
      "Each surveyed place is located as if it had not been surveyed. Other devices, and later days, usually do worse.",
    ),
  ];
}

/** The node has no cell whose centre is in a wall, so wider cells underneath fill the gaps.
 * @param {Scale} scale @param {{cells: XYZ[], cell_m: number}} map @returns {import("../map/plan.js").Painter} */
function signalPainter(scale, { cells, cell_m }) {
  const [under, over] = [scale.painter(cells, 2 * cell_m), scale.painter(cells, cell_m)];
  return (pen, floor) => {
    if (floor) under(pen, floor);
    over(pen, floor);
  };
}

/** @type {Tab} */
async function signalTab({ key, view, signal }) {
  /** @type {{name: string, scans: number, strongest_dbm: number}[]} */
  const sources = await get("transmitters", key);
  const [picker, about] = [
    select(
      "transmitter",
      sources.map(({ name }) => name),
    ),
    h("div"),
  ];
  const scale = new Scale("signal", -95, -40);
  async function draw() {
    const source = sources[picker.selectedIndex];
    const map = await get("maps/signal", { ...key, transmitter: source.name }).catch((error) => error);
    if (signal.aborted || source.name !== picker.value) return;
    const failed = map instanceof Error;
    view.heat(failed ? null : signalPainter(scale, map));
    view.legend(!failed && scale.legend("Signal", "dBm"));
    fill(
      about,
      failed
        ? h("p", "note", explain(map))
        : stats({
            Strongest: `${Math.round(source.strongest_dbm)} dBm`,
            "Heard in": count(source.scans, "scan"),
          }),
    );
  }
  picker.onchange = draw;
  if (sources.length) await draw();
  return [labelled(`${count(sources.length, "transmitter")}, the most heard first`, picker), about];
}

/** @type {Tab} */
async function pointsTab({ key, layout, view }) {
  const { points } = layout;
  view.show(layout, { named: false });
  /** @param {Point} point */
  const name = ({ x, y, room }) =>
    [room, x !== null && `(${x.toFixed(1)}, ${y?.toFixed(1)})`].filter(Boolean).join(" ");
  /** @param {Point} point */
  const remove = (point) =>
    ask(
      `Remove ${name(point)}?`,
      [muted(`This deletes ${count(point.scans, "scan")}, and cannot be undone.`)],
      "Remove point",
      async () => {
        const { x, y, room } = point;
        await call("DELETE", "scans", {
          query: { ...key, room, ...(x === null || y === null ? { placed: "false" } : { x, y }) },
        });
        refresh();
      },
    );
  view.markSurveyed(points, 3.5);
  view.onPick((xy) => {
    const point = nearest(points, ({ x, y }) => distance([x ?? Infinity, y ?? Infinity], xy), view.reach);
    if (point) remove(point);
  }, "Tap a point to remove it.");
  const list = h("ul", "list");
  const more = button("Show more", extend, "quiet");
  function extend() {
    const next = points.slice(list.children.length, list.children.length + POINTS_LISTED);
    list.append(
      ...next.map((point) =>
        item(
          name(point),
          count(point.scans, "scan"),
          button("Remove", () => remove(point), "danger"),
        ),
      ),
    );
    more.hidden = list.children.length === points.length;
  }
  extend();
  return [muted(`${count(points.length, "surveyed point")}.`), list, more];
}

const TABS = { Error: errorTab, Signal: signalTab, Points: pointsTab, Changes: changesTab };
let chosen = errorTab;

/** @param {Tab} tab */
function open(tab) {
  chosen = tab;
  refresh();
}

/** @param {import("../site.js").Place} floor */
export function showChanges(floor) {
  chosen = changesTab;
  chooseFloor(floor, "quality");
}

/** @param {import("../site.js").Context} context */
export async function qualityScreen(context) {
  const { floor, status, signal } = context;
  if (!floor.scans)
    return deadEnd(
      "No scans yet",
      "After a survey, this shows how far off a fix is likely to be, and where.",
      "Survey this floor",
      "survey",
    );
  const tabs = Object.entries(TABS).map(([name, tab]) =>
    button(name, () => open(tab), { ariaPressed: `${tab === chosen}` }),
  );
  const content = await chosen(context).catch((error) => {
    if (!(error instanceof Refusal) || error.status !== 404) throw error;
    if (status.learning) pause(2).then(() => signal.aborted || refresh());
    return [h("p", "note", status.learning ? "Learning the floor…" : explain(error))];
  });
  return h("div", "stack", h("h1", {}, "Quality"), h("div", "row tabs", ...tabs), ...content);
}
