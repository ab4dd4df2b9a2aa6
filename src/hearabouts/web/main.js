// Signs in, and shows the screen that the address names.

import { adminScreen } from "./admin/screen.js";
import { call, get, kept } from "./api.js";
import { button, byId, explain, field, fill, form, h, muted, toast } from "./dom.js";
import { floorName } from "./format.js";
import { liveScreen } from "./live/screen.js";
import { View } from "./map/view.js";
import { elsewhere, siteScreen } from "./mesh/screen.js";
import { qualityScreen } from "./quality/screen.js";
import { setupScreen } from "./setup/screen.js";
import { addFloor, chooseFloor, deadEnd, floorFields, loadLayout, refresh, sameFloor } from "./site.js";
import { surveyScreen } from "./survey/screen.js";

/** @type {Record<string, (context: import("./site.js").Context) => Promise<HTMLElement>>} */
const SCREENS = { setup: setupScreen, survey: surveyScreen, live: liveScreen, quality: qualityScreen };

export const view = new View(byId("map"));
let visit = new AbortController();

/** @param {string} title @param {Child[]} children */
const alone = (title, ...children) => h("div", "card alone stack", h("h1", {}, title), ...children);

/** @param {string} code */
async function signIn(code) {
  if (!/^[0-9a-f]+$/i.test(code)) throw new Error("that is not a sign-in link or an admin's token");
  kept.set("session", (await call("POST", "sign-in", { token: code })).token);
}

/** @param {string} fault */
const signInCard = (fault) =>
  alone(
    "Sign in",
    h("p", "note warn", fault),
    muted("Run this on the node, and open the link that it prints. A link works once, for 10 minutes."),
    h("code", {}, "hearabouts token --link"),
    form(
      [field("Or paste a link or an admin's token", "code", { type: "password", required: true })],
      "Sign in",
      async ({ code }) => {
        await signIn(code.replace(/.*=/, ""));
        refresh();
      },
    ),
  );

const welcomeCard = () =>
  alone(
    "Welcome to Hearabouts",
    muted(
      "Add a floor and its plan, then walk where the page says with a scanner. Your devices appear on the map.",
    ),
    form(floorFields(""), "Add floor", addFloor),
    button("Import scans or plans instead", () => refresh("admin"), "quiet"),
  );

/** @param {Status} status @param {Floor[]} floors @param {Floor | undefined} floor @param {string} name */
function frame(status, floors, floor, name) {
  const picker = /** @type {HTMLSelectElement} */ (byId("floor"));
  const oneBuilding = floors.every((each) => each.building === floors[0].building);
  fill(
    picker,
    ...floors.map(
      (each) =>
        new Option(floorName(oneBuilding ? { ...each, building: "" } : each), "", false, each === floor),
    ),
  );
  picker.onchange = () => chooseFloor(floors[picker.selectedIndex]);
  picker.hidden = !floor || name === "admin" || name === "site";
  byId("site").hidden = !status.node;
  byId("simulated").hidden = !status.simulated;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent?.trim()} · Hearabouts`;
  }
}

/** @param {AbortSignal} signal @returns {Promise<["bare" | "cards" | "map", HTMLElement]>} the layout, and what goes in the panel */
async function build(signal) {
  let [name, fault] = [location.hash.slice(1), ""];
  if (name.startsWith("link=")) {
    history.replaceState(null, "", location.pathname);
    await signIn(name.slice("link=".length)).catch((error) => (fault = explain(error)));
  }
  if (!kept.get("session")) return ["bare", signInCard(fault)];
  const [status, floors] = /** @type {[Status, Floor[]]} */ (
    await Promise.all([get("status"), get("floors")])
  );
  signal.throwIfAborted();
  const floor = floors.find((each) => sameFloor(each, kept.get("floor") ?? {})) ?? floors.at(0);
  const whole = name === "admin" || (name === "site" && status.node);
  if (!whole && !Object.hasOwn(SCREENS, name)) name = floor?.scans ? "live" : "setup";
  history.replaceState(null, "", `#${name}`);
  frame(status, floors, floor, name);
  if (name === "admin") return ["cards", await adminScreen(status)];
  if (name === "site") return ["cards", await siteScreen(signal)];
  if (!floor) return ["cards", welcomeCard()];
  const key = { building: floor.building, floor: floor.floor };
  const layout = await loadLayout(key, floor.here || floor.state === "up");
  signal.throwIfAborted();
  document.body.dataset.layout = "map";
  view.reset(layout, JSON.stringify([key, layout.version]));
  const excuse = elsewhere(name, floor);
  if (excuse) return ["map", deadEnd("On another node", excuse, "Show the site", "site")];
  return ["map", await SCREENS[name]({ status, floors, floor, key, layout, view, signal })];
}

/** @param {unknown} error @returns {["cards", HTMLElement]} */
const failed = (error) => [
  "cards",
  alone("This screen did not load", muted(explain(error)), button("Try again", show, "primary")),
];

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const panel = byId("panel");
  const focused = panel.contains(document.activeElement);
  panel.inert = true;
  const [layout, content] = await build(signal).catch(failed);
  if (signal.aborted) return;
  document.body.dataset.layout = layout;
  if (layout !== "map") byId("floor").hidden = true;
  fill(panel, content);
  panel.inert = false;
  panel.scrollTo(0, 0);
  if (focused) panel.focus(); // what had the focus is gone, and Tab would start again from the top
}

addEventListener("hashchange", () => {
  toast("");
  show();
});
addEventListener("refresh", show);
show();
