// Enrolling a device, and checking that it scans. A browser cannot scan, so a survey needs one.

import { call, get, repeat } from "./api.js";
import { ask, field, fill, h, labelled, muted, select, tell, write } from "./dom.js";
import { ago, count } from "./format.js";
import { refresh } from "./site.js";

/** A device that has been quiet for longer may have been carried off since. */
export const FRESH_S = 30;
const STRONGEST = 5;

/** What is wrong with a scanner, or "" if nothing is. @param {Device} scanner */
export function trouble({ device, age_s, warning, heard }) {
  if (warning) return warning;
  if (age_s === null) return `Waiting for the first scan from ${device}.`;
  if (age_s > FRESH_S) return `${device} last scanned ${ago(age_s)}. Is it on, and on the network?`;
  return heard ? "" : `${device} hears no transmitters. Is its radio on?`;
}

/** A scanner's latest readings, kept up to date. @param {() => string} name @param {AbortSignal} signal */
export function readings(name, signal, most = STRONGEST) {
  const [state, list] = [h("p", "note"), h("ul", "list readings")];
  repeat(signal, 1, async () => {
    /** @type {Device} */
    const scanner = await get("device", { device: name() });
    state.className = `note ${trouble(scanner) ? "warn" : "good"}`;
    write(
      state,
      trouble(scanner) || `Ready: heard ${count(scanner.heard, "transmitter")} ${ago(scanner.age_s)}.`,
    );
    const strongest = Object.entries(scanner.rssi ?? {})
      .sort((a, b) => b[1] - a[1])
      .slice(0, most);
    fill(
      list,
      ...strongest.map(([source, dbm]) => h("li", {}, source, h("b", {}, `${Math.round(dbm)} dBm`))),
    );
    list.hidden = !strongest.length;
  });
  return h("div", "stack", state, list);
}

/** @param {string} device @param {Child[]} [above] @param {() => void} [afterwards] */
export const showReadings = (device, above = [], afterwards) =>
  tell(device, (signal) => [...above, readings(() => device, signal)], afterwards);

/** How to start the agent with a new token. @param {string} token */
function agentCommand(token) {
  const node = new URL(".", location.href);
  const local = ["127.0.0.1", "localhost", "[::1]"].includes(node.hostname);
  const command = `hearabouts agent ${node.href.replace(/\/$/, "")}`;
  return [
    muted(
      "Install Hearabouts on the laptop or Raspberry Pi that scans, and run this there. The token is shown only once.",
    ),
    h("code", {}, `HEARABOUTS_TOKEN=${token} ${command}`),
    local &&
      h(
        "small",
        {},
        "That address works only on the node's own machine. For another, start the node with --host 0.0.0.0.",
      ),
    h("details", {}, h("summary", {}, "On Windows"), h("code", {}, `${command} --token ${token}`)),
  ];
}

/** @type {[string, string][]} */
const GRANTS = [
  ["locate", "Send scans, and be located"],
  ["label", "Also label its own scans"],
  ["receiver", "Send scans for other devices"],
  ["read-all", "Read every position and map"],
];

export function enrol({ anyGrant = false } = {}) {
  const fields = [
    field("Device name", "device", { required: true, placeholder: "laptop" }),
    anyGrant && labelled("It may", select("grant", GRANTS)),
  ];
  ask("Enrol a device", fields, "Enrol", async ({ device, grant = "locate" }) => {
    const { token } = await call("POST", "tokens", { body: { device, grants: [grant] } });
    const above = ["locate", "label"].includes(grant)
      ? agentCommand(token)
      : [muted("This token is shown only once."), h("code", {}, token)];
    showReadings(device, above, refresh);
  });
}
