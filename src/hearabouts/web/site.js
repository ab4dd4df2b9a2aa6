// What every screen is given: the node's state, and one floor with its plan.

import { get, kept, request } from "./api.js";
import { ask, button, field, h, muted } from "./dom.js";

/**
 * @typedef {{building: string, floor: string}} Key
 * @typedef {object} Context
 * @property {Status} status
 * @property {Floor[]} floors all the site's
 * @property {Floor} floor
 * @property {Key} key
 * @property {Layout} layout
 * @property {import("./map/view.js").View} view
 * @property {AbortSignal} signal aborted when the screen is left
 */

/** Load everything again, on another screen if one is named. @param {string} [screen] */
export function refresh(screen) {
  if (screen && location.hash !== `#${screen}`) location.hash = screen;
  else dispatchEvent(new Event("refresh"));
}

/** @typedef {{building: string | null, floor: string | null}} Place */

/** @param {Place} a @param {Place} b */
export const sameFloor = (a, b) =>
  (a.building ?? "") === (b.building ?? "") && (a.floor ?? "") === (b.floor ?? "");

/** @param {Place} place @param {string} [screen] */
export function chooseFloor({ building, floor }, screen) {
  kept.set("floor", { building, floor });
  refresh(screen);
}

/** @param {Key} key @param {boolean} answering whether the floor's node is @returns {Promise<Layout>} */
export async function loadLayout(key, answering = true) {
  const [{ plan, picture_bounds: bounds, version }, points] = await Promise.all([
    get("layout", key),
    answering ? get("points", key) : [],
  ]);
  const file = bounds && (await (await request("GET", "picture", { query: key })).blob());
  const picture = file ? { image: await createImageBitmap(file), bounds, file, saved: true } : null;
  return { features: plan?.features ?? [], anchor: plan?.anchor, picture, points, version };
}

/** @param {string} building */
export const floorFields = (building) => [
  field("Floor name", "floor", { required: true, placeholder: "Ground" }),
  field("Building (optional)", "building", { value: building }),
];

/** @param {Record<string, string>} names */
export async function addFloor({ building, floor }) {
  await request("POST", "floors", { body: { building, floor } });
  chooseFloor({ building, floor }, "setup");
}

/** @param {string} building */
export const askForFloor = (building) => ask("Add a floor", floorFields(building), "Add floor", addFloor);

/** Why a screen has nothing to show, and the way on. @param {string} title @param {string} text @param {string} verb @param {string} screen */
export const deadEnd = (title, text, verb, screen) =>
  h(
    "div",
    "stack",
    h("h1", {}, title),
    muted(text),
    button(verb, () => refresh(screen), "primary"),
  );
