// What has changed on a floor, and the ways to answer it.

import { call, get } from "../api.js";
import { ask, button, h, item, labelled, muted, part } from "../dom.js";
import { count } from "../format.js";
import { enrol } from "../scanner.js";
import { refresh, sameFloor } from "../site.js";
import { freeScanners, scannerSelect, startSurvey } from "../survey/scanners.js";
import { drawChanges } from "./drawing.js";
import { detail, headline, percent, stories } from "./words.js";

/** @typedef {import("./words.js").Story} Story */
/** @typedef {{device: string, offset_db: number, sensitivity_dbm: number}} Calibration */

const LEADING = 8;
const LISTED = 100;

/** @param {Story[]} some */
const list = (some, numbered = false) =>
  h(
    "ul",
    "list",
    ...some.map((story, index) =>
      item(`${numbered ? `${index + 1}. ` : ""}${headline(story)}`, detail(story), null),
    ),
  );

/** @param {Story[]} some @param {string} noun */
const folded = (some, noun) =>
  some.length > 0 &&
  h(
    "details",
    {},
    h("summary", {}, count(some.length, noun)),
    list(some.slice(0, LISTED)),
    some.length > LISTED && muted(`These are the largest ${LISTED}.`),
  );

/** @param {Calibration} calibration */
function levels({ device, offset_db: offset, sensitivity_dbm: weakest }) {
  const size = Math.round(Math.abs(offset));
  const reads = size ? `${size} dB ${offset > 0 ? "stronger" : "weaker"} than` : "the same as";
  return item(device, `Reads ${reads} the survey. Hears down to about ${Math.round(weakest)} dBm.`, null);
}

/** @param {import("../site.js").Context} context @param {Survey[]} surveys @param {Device[]} devices */
function topUpButton({ key, status }, surveys, devices, className = "") {
  if (surveys.some((survey) => !survey.ended && sameFloor(survey, key)))
    return button("Resume the survey", () => refresh("survey"), className);
  const scanners = freeScanners(status, surveys, devices);
  if (!scanners.length) return button("Enrol a scanner to top up", enrol, className);
  /** @param {Record<string, string>} chosen */
  const start = ({ device }) => startSurvey("changes/top-up", device, key);
  const picker = () => labelled("Scanner that you carry", scannerSelect(scanners));
  return button(
    "Start the top-up",
    () => (scanners.length > 1 ? ask("Top up", [picker()], "Start", start) : start({ device: scanners[0] })),
    className,
  );
}

/** @param {import("../site.js").Key} key */
const askToRevert = (key) =>
  ask(
    "Revert to the survey?",
    [
      muted(
        "The floor forgets its changes, and all else that it learned from devices' scans. Surveyed scans stay. A change that is real will be noticed again.",
      ),
    ],
    "Revert",
    async () => {
      await call("DELETE", "changes", { query: key });
      refresh();
    },
  );

/** @param {import("../site.js").Context} context @returns {Promise<Child[]>} */
export async function changesTab(context) {
  const { key, view, signal } = context;
  const [report, calibrations, surveys, devices] = await Promise.all([
    get("changes", key),
    get("calibrations"),
    get("surveys"),
    get("devices"),
  ]);
  signal.throwIfAborted();
  if (!report.adapting)
    return [muted("This node does not look for changes. That needs the setting adapt, and the method auto.")];
  const all = stories(report.changes);
  const open = all.filter((story) => story.open);
  const leading = open.filter((story) => story.matters || story.successor?.matters).slice(0, LEADING);
  drawChanges(view, leading);
  const repair = report.can_top_up ? "A top-up survey repairs that." : "Teach the rooms named here again.";
  return [
    report.notice
      ? h("p", "note warn", `About ${percent(report.share)} of this floor's signal has changed. ${repair}`)
      : h(
          "p",
          `note ${report.adapted ? "good" : ""}`,
          !report.adapted
            ? "Changes are noticed as enrolled devices move about this floor. None has moved enough yet."
            : open.length
              ? "No change calls for a survey."
              : "No change is open on this floor.",
        ),
    report.can_top_up && topUpButton(context, surveys, devices, report.notice ? "primary" : ""),
    leading.length > 0 && list(leading, true),
    folded(
      open.filter((story) => !leading.includes(story)),
      "smaller change",
    ),
    folded(
      all.filter((story) => !story.open),
      "closed change",
    ),
    calibrations.length > 0 && part("Devices' levels", h("ul", "list", ...calibrations.map(levels))),
    report.adapted && button("Revert to the survey", () => askToRevert(key), "quiet"),
  ];
}
