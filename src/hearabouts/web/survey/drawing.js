import { Scale } from "../map/heat.js";
import { trace } from "../map/pen.js";
import { legendKey } from "../map/view.js";

const STOPS_SHOWN = 15;
const NARROWEST_M = 6; // or a floor that is already good would be shaded darkly
const USELESS_M = 15; // one colour for all beyond, which leaves more for the errors that matter

/** Returns what draws a survey on the map. @param {import("../map/view.js").View} view @param {XY[]} earlier points surveyed before */
export function surveyDrawer(view, earlier) {
  let [worst, mapped, revealed] = [NARROWEST_M, "?", ""];

  /** @param {import("./session.js").SurveySession} session */
  return ({ survey: { guidance, taps }, stop, stops, notes }) => {
    const cells = guidance.error_map;
    if (mapped !== `${cells}`) {
      mapped = `${cells}`;
      // The scale never narrows, so the colours fade as the error falls.
      worst = (cells ?? []).reduce((most, cell) => Math.max(most, Math.ceil(cell[2])), worst);
      const scale = new Scale("error", 0, Math.min(worst, USELESS_M));
      view.heat(cells && scale.painter(cells, guidance.cell_m));
      view.legend(
        legendKey("", "You"),
        legendKey("stop", "Next stop"),
        legendKey("point", "Scanned"),
        cells && scale.legend("Error", "m"),
      );
    }
    if (stop && revealed !== `${stop}`) view.reveal(stop);
    revealed = `${stop}`;
    const here = notes.mark
      ? /** @type {XY} */ (notes.mark.slice(0, 2))
      : (notes.instead ?? notes.passed.at(-1)?.at ?? guidance.here);
    const started = taps.length > 0 || notes.outbox.length > 0 || notes.mark; // until then, `here` is a guess
    const route = trace([started && `${stop}` === `${guidance.stop}` ? guidance.route : []]);
    const scanned = [...earlier, ...taps.flatMap((tap) => (tap.scans && tap.at ? [tap.at] : []))];
    view.marks((pen) => {
      for (const xy of guidance.poor) pen.label(xy, "×");
      for (const xy of stops.slice(1, STOPS_SHOWN)) pen.dot(xy, 2.5, "mark", "floor");
      for (const xy of scanned) pen.dot(xy, 2.5, "text", "floor");
      pen.shape(route, { stroke: "floor", width: 7 });
      pen.shape(route, { stroke: "accent", width: 3.5 });
      if (stop) pen.dot(stop, 20, "mark", undefined, 0.3);
      if (stop) pen.dot(stop, 10, "mark", "floor");
      if (started) pen.dot(here, 6, "accent", "floor");
    });
  };
}
