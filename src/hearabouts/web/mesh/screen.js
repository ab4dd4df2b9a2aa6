// The whole site: each node's health, and who answers for each floor.

import { get, repeat } from "../api.js";
import { button, card, fill, h, item, muted, stats } from "../dom.js";
import { ago, count, duration, floorName, gigabytes } from "../format.js";
import { chooseFloor } from "../site.js";

const EVERY_S = 3;
const STATES = { up: "", copy: "Answered from a copy", missing: "Missing" };

/** @param {Floor} floor */
function floorItem(floor) {
  const facts = [STATES[floor.state], `on ${floor.nodes.join(" and ")}`, count(floor.scans, "scan")];
  const show = button("Show", () => chooseFloor(floor, "live"), { ariaLabel: `Show ${floorName(floor)}` });
  return item(floorName(floor), facts.filter(Boolean).join(" · "), show);
}

/** @param {Member} member */
function nodeCard({ name, here, alive, silent_s, floors, copies, health }) {
  const silence = silent_s === null ? "This node has never reached it" : `Last reached ${ago(silent_s)}`;
  return card(
    here ? `${name} (this node)` : name,
    health
      ? stats({
          "Up for": duration(health.uptime_s),
          Scans: health.scans.toLocaleString("en"),
          "Free disk": gigabytes(health.disk_free_bytes),
        })
      : h("p", "note warn", alive ? "Linked, but slow to answer." : `Down. ${silence}.`),
    ...(health?.problems ?? []).map((problem) => h("p", "note warn", problem)),
    muted(floors.length ? `Holds ${floors.map(floorName).join("; ")}.` : "Holds no floor."),
    copies.length > 0 && muted(`Keeps a copy of ${copies.map(floorName).join("; ")}.`),
    health && h("small", {}, `Version ${health.version}, method ${health.method}.`),
  );
}

/** @param {AbortSignal} signal */
export async function siteScreen(signal) {
  const [summary, floorsCard, nodeCards] = [
    h("div", { className: "stack", role: "status" }),
    h("ul", "list"),
    h("div", "cards"),
  ];
  const drawn = new Map();

  /** Only a change is drawn, which keeps the focus. @param {Element} parent @param {HTMLElement[]} children */
  function draw(parent, children) {
    const text = children.map((child) => child.textContent).join();
    if (drawn.get(parent) !== text) fill(parent, ...children);
    drawn.set(parent, text);
  }

  async function update() {
    const [members, floors] = /** @type {[Member[], Floor[]]} */ (
      await Promise.all([get("nodes"), get("floors")])
    );
    const up = members.filter((member) => member.alive).length;
    const missing = floors.filter((floor) => floor.state === "missing").map(floorName);
    draw(summary, [
      h("p", up < members.length ? "note warn" : "note good", `Nodes up: ${up} of ${members.length}.`),
      h("p", "note warn", missing.length > 0 && `Missing: ${missing.join("; ")}.`),
    ]);
    draw(floorsCard, floors.length ? floors.map(floorItem) : [h("li", {}, "None yet.")]);
    draw(nodeCards, members.map(nodeCard));
  }

  await update();
  repeat(signal, EVERY_S, update);
  return h("div", "stack", h("h1", {}, "Site"), summary, card("Floors", floorsCard), nodeCards);
}

/** What a screen says instead, if it cannot work on this floor from this node. @param {string} screen @param {Floor} floor */
export function elsewhere(screen, floor) {
  const nodes = floor.nodes.join(" and ");
  if (floor.here || screen === "live") return null;
  if (floor.state !== "up") return `This floor is on the node ${nodes}, which is not answering.`;
  return screen === "survey"
    ? `This floor is on the node ${nodes}. Open that node's page, and send the scanner's scans there.`
    : null;
}
