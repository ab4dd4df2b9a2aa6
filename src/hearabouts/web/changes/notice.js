import { get, repeat } from "../api.js";
import { button, h, write } from "../dom.js";
import { floorName } from "../format.js";
import { showChanges } from "../quality/screen.js";
import { sameFloor } from "../site.js";

const POLL_S = 10;

/** Shows while some floor's changes are worth a top-up. @param {import("../site.js").Key} key @param {AbortSignal} signal */
export function changeNotice(key, signal) {
  /** @type {import("../site.js").Key | undefined} */
  let changed;
  const text = h("span", { role: "status" });
  const see = button("See where", () => changed && showChanges(changed));
  const element = h("div", { className: "note warn notice", hidden: true }, text, see);
  repeat(signal, POLL_S, async () => {
    const floors = /** @type {Status} */ (await get("status")).changes ?? [];
    changed = floors.find((each) => sameFloor(each, key)) ?? floors.sort((a, b) => b.share - a.share).at(0);
    element.hidden = !changed;
    if (changed)
      write(
        text,
        `Transmitters have changed on ${sameFloor(changed, key) ? "this floor" : floorName(changed)}.`,
      );
  });
  return element;
}
