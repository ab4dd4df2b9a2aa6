// Teaching a room by name, with any enrolled device as the scanner. It needs no plan.

import { call, get, kept, newId, repeat } from "../api.js";
import { ask, explain, field, h, labelled, muted, select, tell, write } from "../dom.js";
import { count, floorName } from "../format.js";
import { trouble } from "../scanner.js";
import { refresh, sameFloor } from "../site.js";

const ENOUGH = 30;

/** Label the device's new scans until there are enough, and say how it goes.
 * @param {string} device @param {Record<string, string>} place @param {AbortSignal} signal */
function collect(device, place, signal) {
  const state = h("p", { className: "note", role: "status" });
  let taught = 0;
  /** @type {number | null | undefined} */
  let seen;
  repeat(signal, 1, async () => {
    if (taught >= ENOUGH) return write(state, `That is enough: ${count(taught, "scan")}.`);
    /** @type {Device} */
    const scanner = await get("device", { device });
    const fresh = seen !== undefined && scanner.time !== seen && scanner.heard > 0;
    seen = scanner.time;
    try {
      if (fresh && !signal.aborted) {
        const scan = { ...place, device, id: newId(), time: scanner.time, rssi: scanner.rssi };
        taught += (await call("POST", "scans", { body: [scan] })).stored;
      }
    } catch (error) {
      return write(state, explain(error));
    }
    state.className = `note ${trouble(scanner) ? "warn" : "good"}`;
    write(state, trouble(scanner) || `${count(taught, "scan")} of ${ENOUGH}.`);
  });
  return state;
}

/** @param {string[]} devices */
export async function teach(devices) {
  const floors = /** @type {Floor[]} */ (await get("floors"));
  const shown = floors.findIndex((floor) => sameFloor(floor, kept.get("floor") ?? {}));
  const fields = [
    field("Room name", "room", { required: true, placeholder: "Kitchen" }),
    labelled("Device that you carry", select("device", devices)),
    floors.length > 1 &&
      labelled(
        "Floor",
        select(
          "at",
          floors.map((floor, at) => [`${at}`, floorName(floor)]),
          `${shown}`,
        ),
      ),
  ];
  ask("Teach a room", fields, "Start", ({ room, device, at = "0" }) => {
    const { building = "", floor = "" } = floors[Number(at)] ?? {};
    const advice = muted(`Carry ${device} slowly round the room, and stay in it until you press Done.`);
    tell(
      `Teaching ${room}`,
      (signal) => [advice, collect(device, { building, floor, room }, signal)],
      refresh,
    );
  });
}
