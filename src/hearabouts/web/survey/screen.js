import { get, kept } from "../api.js";
import { changeNotice } from "../changes/notice.js";
import { button, form, h, labelled, muted, select } from "../dom.js";
import { count, floorName } from "../format.js";
import { enrol, readings } from "../scanner.js";
import { chooseFloor, deadEnd, sameFloor } from "../site.js";
import { guide } from "./guide.js";
import { freeScanners, scannerSelect, startSurvey } from "./scanners.js";

/** @type {[string, string][]} each goal as JSON */
const GOALS = [
  ['{"target_m": 3}', "About 3 m: the right room"],
  ['{"target_m": 2}', "About 2 m: part of a room"],
  ['{"target_m": 5}', "About 5 m: a quick first pass"],
  ['{"target_m": 8}', "About 8 m: halls and malls"],
  ["{}", "Near the best this floor allows"],
  ['{"budget_s": 300}', "The best in 5 minutes"],
  ['{"budget_s": 900}', "The best in 15 minutes"],
];

/** @param {import("../site.js").Context} context @param {string[]} scanners */
function startForm({ key, signal }, scanners) {
  const scanner = scannerSelect(scanners);
  return form(
    [
      labelled("Target", select("goal", GOALS)),
      labelled("Scanner that you carry", scanner),
      readings(() => scanner.value, signal, 0),
    ],
    "Start survey",
    ({ goal, device }) => startSurvey("surveys", device, { ...key, ...JSON.parse(goal) }),
  );
}

/** @param {import("../site.js").Context} context */
export async function surveyScreen(context) {
  const { floor, floors, layout, status, view, signal } = context;
  const [surveys, devices] = /** @type {[Survey[], Device[]]} */ (
    await Promise.all([get("surveys"), get("devices")])
  );
  const going = surveys.filter((survey) => !survey.ended);
  const here = going.filter((survey) => sameFloor(survey, floor));
  const current = here.find((survey) => survey.device === kept.get("scanner")) ?? here.at(0);
  const survey = current && (await get(`surveys/${current.id}`));
  signal.throwIfAborted();
  if (survey) return guide(context, survey);
  if (!floor.has_plan)
    return deadEnd(
      "This floor needs a plan",
      "The survey leads you round the plan, once you have saved it. A plain rectangle is enough to start.",
      "Set up the plan",
      "setup",
    );

  view.markSurveyed(layout.points);
  const scanners = freeScanners(status, surveys, devices);
  const bare = floor.scans ? floors.find((each) => each.has_plan && !each.scans) : undefined;
  return h(
    "div",
    "stack",
    h("h1", {}, floor.scans ? "Top up the survey" : "Survey this floor"),
    floor.scans > 0 && changeNotice(context.key, signal),
    muted(
      status.simulated
        ? "The simulated scanner does the walking."
        : floor.scans
          ? `The floor has ${count(floor.scans, "scan")}. New ones go where they help most.`
          : "Walk to each stop and scan. The page says when you are done.",
    ),
    ...going.map((each) => button(`Resume the survey of ${floorName(each)}`, () => chooseFloor(each))),
    bare && !going.length && button(`Survey ${floorName(bare)} instead`, () => chooseFloor(bare)),
    scanners.length ? startForm(context, scanners) : button("Enrol a scanner", enrol, "primary"),
  );
}
