import { call, get, newId, now, repeat } from "../api.js";
import { changeNotice } from "../changes/notice.js";
import { button, h, muted, toast, write } from "../dom.js";
import { ago, count, floorName, metres } from "../format.js";
import { distance, nearest } from "../map/geometry.js";
import { legendKey } from "../map/view.js";
import { enrol, trouble } from "../scanner.js";
import { chooseFloor, deadEnd, sameFloor } from "../site.js";
import { Dot, drawDots } from "./dots.js";
import { follow } from "./stream.js";

const LIST_EVERY_S = 0.5;

/** The device that the map follows, which outlasts a change of floor. */
let followed = "";

/** @param {Fix} fix @param {Floor} floor the one on the map */
function whereabouts(fix, floor) {
  if (fix.status === "away") return "Away";
  if (fix.status === "unknown") return `Unknown: ${fix.reason ?? "no match"}`;
  const parts = [
    fix.room,
    !sameFloor(fix, floor) && floorName(fix),
    fix.radius_m !== null && `within ${metres(fix.radius_m)}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

/** Store a device's latest scan at the place given, and return the scan's id.
 * @param {string} device @param {import("../site.js").Key} key @param {XY} xy */
async function correct(device, key, [x, y]) {
  /** @type {Device} */
  const state = await get("device", { device });
  if (trouble(state)) throw new Error(`a correction needs a fresh scan. ${trouble(state)}`);
  const id = newId();
  await call("POST", "scans", { body: [{ id, ...key, x, y, device, time: now(), rssi: state.rssi }] });
  return id;
}

/** @param {string} name @param {() => void} choose */
function row(name, choose) {
  const [place, age] = [h("small"), h("small")];
  const control = h(
    "button",
    { className: "device", onclick: choose },
    h("span", {}, h("b", {}, name), place),
    age,
  );
  return { place, age, control, element: h("li", {}, control) };
}

/** @param {import("../site.js").Context} context */
export async function liveScreen({ floors, floor, key, view, signal }) {
  if (!floors.some((each) => each.scans))
    return deadEnd(
      "Nothing to show yet",
      "Devices appear here once a floor has been surveyed.",
      "Survey this floor",
      "survey",
    );
  /** @type {Map<string, Dot>} */
  const dots = new Map();
  /** @type {Map<string, ReturnType<row>>} */
  const rows = new Map();
  const onFloor = () =>
    [...dots.values()].filter(({ state: { fix } }) => fix.status === "ok" && sameFloor(fix, floor));
  let [correcting, correction] = [false, ""];

  const [summary, fault, list] = [
    muted(""),
    h("p", { className: "note warn", role: "status" }),
    h("ul", "list"),
  ];
  const add = button("Enrol a device", enrol, "primary");
  const wrong = button("That's wrong, I am here", () => choose(followed, !correcting));
  const undo = button(
    "Undo the correction",
    async () => {
      await call("DELETE", "scans", { query: { id: correction } });
      correction = "";
      render();
    },
    "quiet",
  );

  function render() {
    write(
      summary,
      dots.size
        ? `${onFloor().length} of ${count(dots.size, "device")} on this floor.${followed ? "" : " Choose one to follow it."}`
        : "Only enrolled devices are tracked.",
    );
    wrong.hidden = !dots.size;
    wrong.disabled = !dots.has(followed);
    wrong.ariaPressed = `${correcting}`;
    add.hidden = dots.size > 0;
    undo.hidden = !correction;
    for (const [name, dot] of dots) {
      const line = rows.get(name) ?? row(name, () => choose(name === followed ? "" : name));
      if (!rows.has(name)) list.append(line.element);
      rows.set(name, line);
      write(line.place, whereabouts(dot.state.fix, floor));
      write(line.age, ago(dot.age));
      line.control.ariaPressed = `${name === followed}`;
    }
    view.redraw();
  }

  /** @param {string} name */
  function choose(name, toCorrect = false) {
    const fix = name === followed ? undefined : dots.get(name)?.state.fix;
    [followed, correcting] = [name, toCorrect];
    if (fix?.status === "ok" && !sameFloor(fix, floor)) return chooseFloor(fix);
    view.onPick(correcting ? placeAt : chooseAt, correcting ? `Tap where ${name} really is.` : "");
    render();
  }

  /** @param {XY} xy */
  function chooseAt(xy) {
    const dot = nearest(
      onFloor(),
      ({ place }) => (place ? distance([place[0], place[1]], xy) : Infinity),
      2 * view.reach,
    );
    choose(dot?.state.device ?? "");
  }

  /** @param {XY} xy */
  async function placeAt(xy) {
    correction = await correct(followed, key, xy);
    toast("Added a scan at that place.");
    if (!signal.aborted) choose(followed);
  }

  /** @param {Device} state */
  function take(state) {
    const [known, { fix }] = [dots.get(state.device), state];
    // Only a change of floor is followed, so that the floor can be chosen by hand for a correction.
    const left = known && fix.status === "ok" && !sameFloor(fix, known.state.fix) && !sameFloor(fix, floor);
    if (known) known.update(state);
    else dots.set(state.device, new Dot(state));
    if (left && state.device === followed && !correcting && !signal.aborted) chooseFloor(fix);
    view.redraw();
  }

  (await get("devices")).forEach(take);
  signal.throwIfAborted();
  view.legend(
    legendKey("", "Device"),
    legendKey("stop", "Chosen"),
    legendKey("radius", "Inside 9 times in 10"),
  );
  view.marks((pen) => {
    const shown = onFloor();
    drawDots(pen, shown, dots.get(followed));
    if (shown.some((dot) => dot.gliding)) view.redraw();
  });
  choose(dots.has(followed) ? followed : dots.size === 1 ? [...dots.keys()][0] : "");
  follow(signal, take, (connected) =>
    write(fault, connected ? "" : "The node is out of reach. Trying again…"),
  );
  repeat(signal, LIST_EVERY_S, render);
  return h(
    "div",
    "stack",
    h("h1", {}, "Live"),
    changeNotice(key, signal),
    summary,
    fault,
    floor.state === "missing" && h("p", "note warn", "A node for this floor is not answering."),
    !floor.scans && h("p", "note", "This floor has no scans yet, so no device is placed on it."),
    add,
    wrong,
    undo,
    list,
  );
}
