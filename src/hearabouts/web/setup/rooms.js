// Rooms that were taught by name, and are not on a plan yet.

import { call } from "../api.js";
import { ask, button, h, item, labelled, muted, part, select, toast } from "../dom.js";
import { count, floorName } from "../format.js";
import { refresh, sameFloor } from "../site.js";

/** @typedef {import("../site.js").Key & {room: string, scans: number}} Unplaced */

const LISTED = 30;

/** @param {import("./draft.js").Draft} draft */
const drawnNames = ({ state }) => [
  ...new Set(state.features.flatMap(({ properties: { kind, name } }) => (kind === "room" && name) || [])),
];

/** Saving this floor's plan places such a room by itself, once it is drawn under its name.
 * @param {Unplaced} room @param {import("../site.js").Key} key */
const waitsFor = (room, key) => sameFloor(room, key) || !(room.building || room.floor);

/** @param {Unplaced} unplaced @param {import("./draft.js").Draft} draft */
function askForRoom({ building, floor, room, scans }, draft) {
  if (draft.unsaved) throw new Error("save or discard the plan first");
  const names = drawnNames(draft);
  if (!names.length) throw new Error("draw a room on this floor's plan first, and save it");
  const fields = [
    labelled("Room on this plan", select("name", names)),
    muted(`Its ${count(scans, "scan")} will take that room's name.`),
  ];
  ask(`Where is ${room}?`, fields, "Place room", async ({ name }) => {
    const body = { taught: { building, floor, room }, drawn: { ...draft.key, room: name } };
    await call("POST", "rooms/place", { body });
    toast(`Scans of ${room} now show in ${name}.`);
    refresh();
  });
}

/** @param {Unplaced[]} rooms @param {import("./draft.js").Draft} draft @param {import("./tools.js").Tools} tools */
export function unplacedPart(rooms, draft, tools) {
  const near = (/** @type {Unplaced} */ room) => Number(waitsFor(room, draft.key));
  const listed = [...rooms].sort((a, b) => near(b) - near(a)).slice(0, LISTED);
  /** @param {Unplaced} room */
  const draw = (room) => {
    if (draft.state.unscaled || draft.empty) throw new Error("start a plan and set its scale first");
    tools.drawRoom(room.room);
    tools.element.scrollIntoView({ block: "nearest" });
  };
  /** @param {string} verb @param {Unplaced} room @param {() => unknown} action */
  const control = (verb, room, action) =>
    button(verb, action, { className: "quiet", ariaLabel: `${verb} ${room.room}` });
  /** @param {Unplaced} room */
  const row = (room) =>
    item(
      room.room,
      count(room.scans, "scan") + (near(room) ? "" : `, on ${floorName(room)}`),
      h(
        "div",
        "row",
        near(room) > 0 && control("Draw", room, () => draw(room)),
        control("Match", room, () => askForRoom(room, draft)),
      ),
    );
  return (
    rooms.length > 0 &&
    part(
      "Rooms that are not on a plan",
      muted("Draw one, or match it to a room that is drawn. Devices in it then show on the map."),
      h("ul", "list", ...listed.map(row)),
      rooms.length > LISTED && muted(`And ${rooms.length - LISTED} more.`),
    )
  );
}
