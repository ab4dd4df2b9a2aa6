// Every node is built here from elements and text, so nothing that a user typed is ever parsed as HTML.

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string | Partial<HTMLElementTagNameMap[K]>} properties or just the class
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => typeof child === "string" || child instanceof Node));
}

/** Only a change is written, so that a screen reader does not repeat itself. @param {Node} node @param {string} text */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

let toastTimer = 0;

/** @param {string} text "" takes it away */
export function toast(text) {
  write(byId("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => write(byId("toast"), ""), 2500 + 50 * text.length);
}

/** @param {unknown} error */
export function explain(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, ".");
}

/** Run what a control does, once at a time, and show why it failed.
 * @param {HTMLElement} control @param {() => unknown} action @param {(text: string) => void} complain */
export async function attempt(control, action, complain = toast) {
  if (control.ariaBusy || control.ariaDisabled === "true") return;
  control.ariaBusy = "true";
  toast(""); // an old complaint would seem to be about this
  try {
    await action();
  } catch (error) {
    complain(explain(error));
  } finally {
    control.ariaBusy = null;
  }
}

/** @param {string} text @param {() => unknown} action
 * @param {string | Partial<HTMLButtonElement>} properties or just the class */
export function button(text, action, properties = {}) {
  const element = h("button", properties, text);
  element.type = "button";
  element.onclick = () => attempt(element, action);
  return element;
}

/** @param {string} text @param {string} accept @param {(file: File) => unknown} action */
export function fileButton(text, accept, action, className = "") {
  const input = h("input", { type: "file", accept });
  const element = button(text, () => input.click(), className);
  input.onchange = async () => {
    const file = input.files?.[0];
    if (file) await attempt(element, () => action(file));
    input.value = "";
  };
  return element;
}

/** @param {string} text @param {HTMLElement} control */
export const labelled = (text, control) => h("label", {}, text, control);

/** @param {string} text @param {string} name @param {Partial<HTMLInputElement>} properties */
export function field(text, name, properties = {}) {
  const notBlank = properties.required ? { pattern: ".*\\S.*" } : {};
  return labelled(
    text,
    h("input", { name, maxLength: 200, autocomplete: "off", ...notBlank, ...properties }),
  );
}

/** @param {string} text @param {string} name @param {number | ""} value @param {number} min @param {number} max */
export const numberField = (text, name, value, min, max) =>
  field(text, name, {
    type: "number",
    step: "any",
    required: true,
    value: `${value}`,
    min: `${min}`,
    max: `${max}`,
  });

/** @param {string} name @param {(string | [string, string])[]} options each a value, or a value and its label
 * @param {string} [chosen] the value to start with, if it is among them */
export function select(name, options, chosen) {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  return h(
    "select",
    { name },
    ...pairs.map(([value, label]) => new Option(label, value, false, value === chosen)),
  );
}

/** @param {Child[]} children @param {string} verb @param {(values: Record<string, string>) => unknown} submit */
export function form(children, verb, submit) {
  const [fault, send] = [h("p", { className: "note warn", role: "alert" }), h("button", "primary", verb)];
  const element = h("form", "stack", ...children, fault, send);
  element.onsubmit = (event) => {
    event.preventDefault();
    write(fault, "");
    const values = [...new FormData(element)].map(([name, value]) => [name, `${value}`.trim()]);
    attempt(
      send,
      () => submit(Object.fromEntries(values)),
      (text) => write(fault, text),
    );
  };
  return element;
}

/** @param {string} title @param {Child[]} children */
function dialog(title, ...children) {
  const element = h("dialog", { ariaLabel: title }, h("div", "stack", h("h2", {}, title), ...children));
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
  return element;
}

/** A form in a dialog, which stays open if `submit` fails.
 * @param {string} title @param {Child[]} children @param {string} verb
 * @param {(values: Record<string, string>) => unknown} submit */
export function ask(title, children, verb, submit) {
  const body = form(children, verb, async (values) => {
    await submit(values);
    element.close();
  });
  const element = dialog(
    title,
    body,
    button("Cancel", () => element.close(), "quiet"),
  );
}

/** A dialog with a Done button. @param {string} title
 * @param {(signal: AbortSignal) => Child[]} content whose signal is aborted when the dialog closes
 * @param {() => void} [afterwards] */
export function tell(title, content, afterwards) {
  const open = new AbortController();
  const done = button("Done", () => element.close(), "primary");
  const element = dialog(title, ...content(open.signal), done);
  element.addEventListener("close", () => {
    open.abort();
    afterwards?.();
  });
}

/** @param {string} text */
export const muted = (text) => h("p", "muted", text);

/** @param {string} title @param {Child[]} children */
export const part = (title, ...children) => h("section", "part stack", h("h2", {}, title), ...children);

/** @param {string} title @param {Child[]} children */
export const card = (title, ...children) => h("section", "card stack", h("h2", {}, title), ...children);

/** @param {string} title @param {string} detail @param {Child} action */
export const item = (title, detail, action) =>
  h("li", {}, h("span", {}, h("b", {}, title), h("small", {}, detail)), action);

/** @param {Record<string, string>} figures */
export const stats = (figures) =>
  h(
    "dl",
    "stats",
    ...Object.entries(figures).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
