// The controls of a survey under way, laid out for one thumb.

import { call, now, repeat } from "../api.js";
import { ask, button, fill, h, muted, stats, write } from "../dom.js";
import { count, duration, metres } from "../format.js";
import { distance, positions } from "../map/geometry.js";
import { trouble } from "../scanner.js";
import { refresh } from "../site.js";
import { surveyDrawer } from "./drawing.js";
import { SurveySession } from "./session.js";

const POLL_S = 1;
const SCANNING_POLL_S = 0.25;

/** The most pressing one, or "". @param {SurveySession} session @param {boolean} done */
function warning({ offline, missed, notes, survey }, done) {
  if (offline)
    return `The node is out of reach. Keep going: ${count(notes.outbox.length, "tap")} will be sent when it is back.`;
  if (!done && trouble(survey.scanner)) return trouble(survey.scanner);
  if (!done && missed)
    return "No fresh scan came in time. One that was delayed will still count; otherwise scan again.";
  const cutOff = survey.guidance.unreachable.reduce((sum, part) => sum + part.area_m2, 0);
  if (cutOff < 1) return "";
  return `${Math.round(cutOff)} m² cannot be reached from here. Is a door missing from the plan?`;
}

/** @param {SurveySession} session @param {boolean} walking */
function heading({ notes, stop, survey: { guidance, taps } }, walking) {
  if (walking) return "Walk and mark";
  if (notes.scanning) return "Stand still";
  if (notes.instead) return "Scan where you are";
  if (!stop)
    return guidance.stop
      ? "Get back in range"
      : guidance.verdict === "out-of-reach"
        ? "The target is out of reach"
        : "Done";
  const { route } = guidance;
  const length = route.slice(1).reduce((sum, xy, n) => sum + distance(xy, route[n]), 0);
  return taps.length && length >= 1 && !notes.passed.length
    ? `Walk ${Math.round(length)} m to the orange dot`
    : "Go to the orange dot";
}

/** @param {import("../site.js").Context} context @param {Survey} survey */
export function guide({ view, layout, signal }, survey) {
  const session = new SurveySession(survey);
  const ours = survey.taps.map((tap) => `${tap.at}`);
  const draw = surveyDrawer(
    view,
    positions(layout.points).filter((xy) => !ours.includes(`${xy}`)),
  );
  let mode = session.notes.mark ? "walk" : "";

  /** @param {string} wanted */
  const toggle = (wanted) => {
    mode = mode === wanted ? "" : wanted;
    session.mark(null);
  };
  /** @param {XY} xy */
  const standAt = (xy) => {
    mode = "";
    session.standAt(xy);
  };
  /** @param {string} screen */
  const end = async (screen) => {
    await session.end();
    refresh(screen);
  };
  const askToEnd = () =>
    ask("End the survey?", [muted("Its scans are kept, and you can top it up later.")], "End now", () =>
      end("quality"),
    );
  const keepGoing = async () => {
    await call("PUT", `surveys/${survey.id}/goal`, { body: { stopping: false } });
    await session.sync();
  };

  const [title, figures] = [h("h1", { ariaLive: "polite" }), h("div")];
  const [verdict, caution] = [h("p", "note"), h("p", { className: "note warn", role: "status" })];
  const main = button(
    "",
    () => (mode === "walk" ? toggle("walk") : session.notes.scanning ? session.leave() : session.scan()),
    "primary large",
  );
  const finish = button("Finish and go live", () => end("live"), "primary large");
  const [skip, undo] = [button("Skip", () => session.skip()), button("Undo", () => session.undo())];
  const [instead, walk] = [
    button("I am here instead", () => toggle("instead")),
    button("Walk and mark", () => toggle("walk")),
  ];
  const [more, stop] = [button("Keep going", keepGoing, "quiet"), button("End survey", askToEnd, "quiet")];

  session.onChange = () => {
    if (signal.aborted) return;
    if (session.gone || session.survey.ended) return refresh();
    const { notes, offline } = session;
    const { guidance, taps } = session.survey;
    const done = !guidance.stop && !session.stop && mode !== "walk";
    const settling = notes.outbox.length > 0 && !offline && !notes.scanning; // the next stop may yet change
    write(title, heading(session, mode === "walk"));
    fill(
      figures,
      stats({
        "Predicted error": metres(guidance.predicted_error_m),
        "Time left": done ? "0 s" : duration(guidance.time_left_s),
        Scans: `${taps.reduce((sum, tap) => sum + (tap.scans ?? 0), 0)}`,
      }),
    );
    verdict.className = `note ${guidance.verdict === "out-of-reach" ? "warn" : "good"}`;
    write(verdict, done ? guidance.message : "");
    write(caution, warning(session, done));
    write(
      main,
      mode === "walk"
        ? "Stop walking"
        : notes.scanning
          ? `Scanning… ${duration(Math.max(notes.scanning.until - now(), 0))}`
          : "Scan here",
    );

    main.ariaDisabled = `${(settling || !session.stop) && mode !== "walk"}`; // `disabled` would drop the focus
    main.hidden = stop.hidden = done;
    finish.hidden = more.hidden = !done;
    skip.disabled = !session.stop || Boolean(notes.scanning) || settling || mode === "walk";
    undo.disabled = !session.undoable;
    instead.disabled = walk.disabled = Boolean(notes.scanning);
    [instead.ariaPressed, walk.ariaPressed] = [`${mode === "instead"}`, `${mode === "walk"}`];
    if (mode === "walk")
      view.onPick(
        (xy) => session.mark(xy),
        notes.mark
          ? "Walk straight and steadily. Tap your place at each turn."
          : "Tap where you are, then start walking.",
      );
    else if (mode) view.onPick(standAt, "Tap where you are.");
    else view.onPick(null);
    draw(session);
  };
  session.onChange();
  repeat(signal, 1, () => session.notes.scanning && session.onChange()); // the countdown, whatever the network does
  repeat(signal, POLL_S, () => session.sync());
  repeat(signal, SCANNING_POLL_S, () => session.notes.scanning && !session.offline && session.sync());
  return h(
    "div",
    "stack",
    title,
    figures,
    verdict,
    caution,
    h("div", "tools", skip, undo, instead, walk),
    main,
    finish,
    more,
    stop,
  );
}
