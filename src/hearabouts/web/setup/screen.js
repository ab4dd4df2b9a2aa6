import { call, get } from "../api.js";
import { ask, button, fileButton, fill, h, item, muted, numberField, part, toast, write } from "../dom.js";
import { ago, count, floorName } from "../format.js";
import { corners, extent, positions } from "../map/geometry.js";
import { legendKey } from "../map/view.js";
import { enrol, showReadings } from "../scanner.js";
import { askForFloor, refresh } from "../site.js";
import { area, Draft } from "./draft.js";
import { unplacedPart } from "./rooms.js";
import { Tools } from "./tools.js";

const PLAN_FILES = "image/*,.geojson,.json,.pgm,.zip,.gz,.yaml,.yml";
const DEVICES_LISTED = 5;

/** @param {Draft} draft */
function askForSize(draft) {
  const sides = h(
    "div",
    "row",
    numberField("Width (m)", "width", 20, 1, 2000),
    numberField("Depth (m)", "depth", 10, 1, 2000),
  );
  ask("Start with a rectangle", [sides], "Create", ({ width, depth }) =>
    draft.change({ features: [area("walkable", corners([0, 0, Number(width), Number(depth)]))] }, true),
  );
}

/** @param {Draft} draft */
function askForAnchor(draft) {
  const { anchor } = draft.state;
  const fields = [
    muted("Where is the plan's origin? For a picture or a rectangle, that is its lower-left corner."),
    h(
      "div",
      "row",
      numberField("Latitude", "latitude", anchor?.latitude ?? "", -89.9, 89.9),
      numberField("Longitude", "longitude", anchor?.longitude ?? "", -180, 180),
    ),
    numberField(
      "Degrees anticlockwise from east to the plan's bottom edge",
      "rotation",
      anchor?.rotation ?? 0,
      -360,
      360,
    ),
  ];
  ask("Pin to the globe", fields, "Pin", ({ latitude, longitude, rotation }) =>
    draft.change({ anchor: { latitude: +latitude, longitude: +longitude, rotation: +rotation } }),
  );
}

/** @param {Draft} draft */
const askToDiscard = (draft) =>
  ask(
    "Discard your changes?",
    [muted("The plan goes back to how it was last saved.")],
    "Discard changes",
    async () => {
      await draft.discard();
      refresh();
    },
  );

/** What to do next, and perhaps the button that does it.
 * @param {Draft} draft @param {Device[]} devices @returns {[string, Child?]} */
function nextStep(draft, devices) {
  const { unscaled, picture, features, points } = draft.state;
  if (unscaled) return ["Set the scale: tap both ends of something whose length you know."];
  if (picture && !features.length)
    return [
      "With no walls, the whole picture counts as floor.",
      button("Find the walls", () => draft.findWalls()),
    ];
  if (positions(points).length)
    return [draft.unsaved ? "Preview: the dots show where the scans will lie once you save." : ""];
  if (draft.unsaved) return [""];
  return devices.length
    ? ["Next, walk the floor.", button("Go to the survey", () => refresh("survey"), "primary")]
    : ["Next, enrol the scanner that you will carry.", button("Enrol a scanner", enrol, "primary")];
}

/** @param {Draft} draft */
function summary({ state, unsaved }) {
  const [left, bottom, right, top] = extent(state);
  const size = `${(right - left).toFixed(1)} × ${(top - bottom).toFixed(1)} m`;
  return `${size}${state.anchor ? ", pinned to the globe" : ""}.${unsaved ? " Not saved yet." : ""}`;
}

/** The changes that are seldom needed. @param {Draft} draft @param {Tools} tools */
function moreActions(draft, tools) {
  const { picture, features, points, anchor, unscaled } = draft.state;
  return [
    picture && features.length > 0 && !unscaled && button("Find the walls", () => draft.findWalls(), "quiet"),
    fileButton("Replace plan", PLAN_FILES, (file) => draft.load(file), "quiet"),
    positions(points).length > 0 && button("Line up scans", () => tools.use("align"), "quiet"),
    picture && button("Remove picture", () => draft.change({ picture: null, unscaled: false }), "quiet"),
    anchor
      ? button("Unpin", () => draft.change({ anchor: undefined }), "quiet")
      : button("Pin to the globe", () => askForAnchor(draft), "quiet"),
  ];
}

/** @param {Draft} draft */
const firstChoice = (draft) =>
  h(
    "div",
    "stack",
    muted("Start from a picture of the floor, such as a photo of its fire plan, or from GeoJSON."),
    fileButton("Upload a picture or plan", PLAN_FILES, (file) => draft.load(file), "primary"),
    button("Start blank", () => askForSize(draft)),
    h("small", {}, "For a file of several floors, such as IMDF, use Import on the Admin screen."),
  );

/** @param {Draft} draft @param {Tools} tools @param {Device[]} devices */
function planEditor(draft, tools, devices) {
  const { view } = tools;
  const [size, note, more] = [muted(""), h("div", "note notice"), h("div", "row")];
  const undo = button("Undo", () => tools.undo());
  const discard = button("Discard", () => askToDiscard(draft));
  const save = button(
    "Save plan",
    async () => {
      if (tools.taps.length) throw new Error("finish the shape that you are drawing first, or undo it");
      await draft.save();
      toast("The plan is saved.");
      refresh();
    },
    "primary",
  );
  const editor = h(
    "div",
    "editor stack",
    size,
    note,
    tools.element,
    h("div", "row", undo, discard, save),
    more,
  );
  const start = firstChoice(draft);

  tools.onChange = () => (undo.disabled = !draft.past.length && !tools.taps.length);
  draft.onChange = (refit) => {
    const { state } = draft;
    const [advice, action] = nextStep(draft, devices);
    start.hidden = !draft.empty || draft.unsaved;
    editor.hidden = !start.hidden;
    size.hidden = state.unscaled;
    write(size, summary(draft));
    fill(note, advice || null, action);
    discard.disabled = !draft.unsaved;
    save.disabled = !draft.unsaved || state.unscaled;
    fill(more, ...moreActions(draft, tools));
    view.show(state);
    if (refit) view.fit();
    tools.use(state.unscaled ? "scale" : tools.tool === "scale" ? "select" : tools.tool);
  };
  draft.onChange(true);
  view.legend(positions(draft.state.points).length > 0 && legendKey("point", "Surveyed point"));
  return [start, editor];
}

/** @param {Device[]} devices */
const scannerPart = (devices) =>
  part(
    "Scanner",
    muted(
      "A browser cannot scan Wi-Fi. Carry a laptop or a Raspberry Pi that does, and steer it from this page.",
    ),
    devices.length > 0 &&
      h(
        "ul",
        "list",
        ...devices.slice(0, DEVICES_LISTED).map(({ device, age_s }) =>
          item(
            device,
            age_s === null ? "No scan yet" : `Scanned ${ago(age_s)}`,
            button("Readings", () => showReadings(device), "quiet"),
          ),
        ),
      ),
    button("Enrol a scanner", enrol),
  );

/** @param {import("../site.js").Context} context */
export async function setupScreen({ floor, key, layout, signal, view }) {
  const [devices, unplaced, draft] = await Promise.all([
    get("devices"),
    get("rooms/unplaced"),
    Draft.open(key, layout),
  ]);
  signal.throwIfAborted();
  const tools = new Tools(draft, view);
  signal.addEventListener("abort", () => (draft.onChange = () => {}));
  const remove = () =>
    ask(
      `Delete ${floorName(floor)}?`,
      [muted(`Its plan and ${count(floor.scans, "scan")} go too. This cannot be undone.`)],
      "Delete floor",
      async () => {
        await call("DELETE", "floors", { query: key });
        await draft.discard();
        refresh();
      },
    );
  return h(
    "div",
    "stack",
    h("h1", {}, "Floor plan"),
    ...planEditor(draft, tools, devices),
    unplacedPart(unplaced, draft, tools),
    scannerPart(devices),
    part(
      "Floors",
      h(
        "div",
        "row",
        button("Add a floor", () => askForFloor(floor.building)),
        button("Delete this floor", remove, "danger"),
      ),
    ),
  );
}
