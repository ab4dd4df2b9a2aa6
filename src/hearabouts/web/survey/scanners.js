// Which device scans for a survey. The browser remembers the last one.

import { call, kept } from "../api.js";
import { select } from "../dom.js";
import { refresh } from "../site.js";

/** The devices that could scan for a new survey. @param {Status} status @param {Survey[]} surveys @param {Device[]} devices */
export const freeScanners = (status, surveys, devices) =>
  devices
    .map(({ device }) => device)
    .filter((name) => surveys.every((each) => each.ended || each.device !== name))
    .filter((name) => !status.simulated || name === "Simulated scanner");

/** @param {string[]} scanners */
export const scannerSelect = (scanners) => select("device", scanners, kept.get("scanner"));

/** Start a survey or a top-up, and show it. @param {string} path @param {string} device @param {object} body */
export async function startSurvey(path, device, body) {
  await call("POST", path, { body: { ...body, device } });
  kept.set("scanner", device);
  refresh("survey");
}
