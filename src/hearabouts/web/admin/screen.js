import { call, get, kept, request } from "../api.js";
import { ask, button, card, field, fileButton, h, item, muted, stats, tell } from "../dom.js";
import { ago, count, gigabytes } from "../format.js";
import { enrol, showReadings } from "../scanner.js";
import { refresh } from "../site.js";
import { teach } from "./teach.js";

/** @param {string} verb @param {string} what @param {string} consequence @param {() => unknown} action */
const destructive = (verb, what, consequence, action) =>
  button(
    verb,
    () =>
      ask(`${verb} ${what}?`, [muted(consequence)], verb, async () => {
        await action();
        refresh();
      }),
    { className: "danger", ariaLabel: `${verb} ${what}` },
  );

function enrolHeard() {
  const fields = [
    field("ESPresense id or MAC address", "id", { required: true, placeholder: "phone:anna" }),
    field("Device name (optional)", "name"),
  ];
  ask("Enrol a phone or tag", fields, "Enrol", async ({ id, name }) => {
    const { device } = await call("POST", "tokens", { body: { device: name || id, heard_as: id } });
    const hint = muted("Your fixed receivers hear it, so it needs no app and no token.");
    showReadings(device, [hint], refresh);
  });
}

/** @param {Device[]} devices */
function devicesCard(devices) {
  const rows = devices.map(({ device, age_s, throttled }) =>
    item(
      device,
      age_s === null
        ? "No scan since the node started"
        : `Scanned ${ago(age_s)}${throttled ? ", throttled" : ""}`,
      destructive(
        "Remove",
        device,
        "Its tokens, history and surveys go. The scans that it labelled stay.",
        () => call("DELETE", "device", { query: { device } }),
      ),
    ),
  );
  return card(
    "Devices",
    rows.length ? h("ul", "list", ...rows) : muted("None yet. Only enrolled devices are tracked."),
    button("Enrol a device", () => enrol({ anyGrant: true })),
    button("Enrol a phone or tag", enrolHeard),
    rows.length > 0 && button("Teach a room", () => teach(devices.map(({ device }) => device))),
  );
}

/** @param {Token[]} tokens */
function tokensCard(tokens) {
  const rows = tokens.map(({ id, device, grants, created, heard_as }) =>
    item(
      device || (grants.includes("session") ? "A signed-in browser" : "Admin"),
      `${id} · ${grants.join(", ")} · ${heard_as ? `heard as ${heard_as} · ` : ""}${new Date(created * 1000).toLocaleDateString(undefined, { dateStyle: "medium" })}`,
      destructive("Revoke", `token ${id}`, "Whatever uses it is refused from now on.", () =>
        call("DELETE", `tokens/${id}`),
      ),
    ),
  );
  const make = async () => {
    const { token } = await call("POST", "tokens", { body: { device: null } });
    const content = [muted("It can do anything, and is shown only once."), h("code", {}, token)];
    tell("A new admin's token", () => content, refresh);
  };
  return card("Tokens", h("ul", "list", ...rows), button("Make an admin's token", make));
}

/** A plain link could not carry the token. @param {string} path @param {string} name */
async function download(path, name) {
  const href = URL.createObjectURL(await (await request("GET", path)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {File} file */
async function importFile(file) {
  const { stored, duplicates, unlabelled, plans, notes } = await call("POST", "import", { body: file });
  const added = [(stored > 0 || !plans) && count(stored, "scan"), plans > 0 && count(plans, "plan")];
  const details = [
    duplicates > 0 && muted(`Already here: ${count(duplicates, "scan")}.`),
    unlabelled > 0 && muted(`Left out for want of a place: ${count(unlabelled, "scan")}.`),
    notes.length > 0 && h("code", {}, notes.join("\n")),
  ];
  tell(`Imported ${added.filter(Boolean).join(" and ")}`, () => details, refresh);
}

const dataCard = () =>
  card(
    "Data",
    h(
      "ul",
      "list",
      item(
        "Import",
        "An export, scans in CSV, JSON or a workbook, or plans such as IMDF.",
        fileButton("Import", "", importFile),
      ),
      item(
        "Export",
        "Floors, plans, scans and what was learned, with no tokens.",
        button("Export", () => download("export", "hearabouts-export.zip")),
      ),
      item(
        "Backup",
        "Everything, for hearabouts restore. Keep it private.",
        button("Back up", () => download("backup", "hearabouts-backup.db")),
      ),
    ),
  );

async function signOut() {
  await call("POST", "sign-out");
  kept.set("session", null);
  refresh();
}

/** @param {Status} status */
const nodeCard = ({ floors, scans, disk_free_bytes, problems, notes, history_days, version, simulated }) =>
  card(
    "This node",
    stats({
      Floors: `${floors}`,
      Scans: scans.toLocaleString("en"),
      "Free disk": gigabytes(disk_free_bytes),
    }),
    ...problems.map((problem) => h("p", "note warn", problem)),
    ...notes.map((note) => h("p", "note good", note)),
    simulated &&
      h(
        "p",
        "note",
        "The building, its radio and its people are simulated, and are gone when the demo stops.",
      ),
    muted(
      `Version ${version}. ${history_days ? `Positions are kept for ${count(history_days, "day")}.` : "No trail of positions is kept."}`,
    ),
    button("Sign out", signOut),
  );

/** @param {Status} status */
export async function adminScreen(status) {
  const [devices, tokens] = await Promise.all([get("devices"), get("tokens")]);
  return h(
    "div",
    "stack",
    h("h1", {}, "Admin"),
    h("div", "cards", nodeCard(status), dataCard(), devicesCard(devices), tokensCard(tokens)),
  );
}
