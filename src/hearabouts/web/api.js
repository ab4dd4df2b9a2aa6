// The session's token travels in a header and never in a cookie, so another site cannot act with it.

export class Refusal extends Error {
  /** @param {string} message @param {number} status 0 if the node was not reached */
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  get temporary() {
    return [0, 401, 429].includes(this.status) || this.status >= 500;
  }
}

/** What the browser keeps through a reload. */
export const kept = {
  /** @param {string} name */
  get: (name) => JSON.parse(localStorage.getItem(`hearabouts.${name}`) ?? "null"),
  /** @param {string} name @param {unknown} value null forgets it */
  set(name, value) {
    if (value === null) localStorage.removeItem(`hearabouts.${name}`);
    else localStorage.setItem(`hearabouts.${name}`, JSON.stringify(value));
  },
};

export const now = () => Date.now() / 1000;

/** `crypto.randomUUID` is missing on plain HTTP. */
export const newId = () =>
  [...crypto.getRandomValues(new Uint32Array(3))].map((n) => n.toString(36)).join("");

/** @returns {never} */
function unreachable() {
  throw new Refusal("the node cannot be reached; check the network", 0);
}

/** @typedef {{query?: Record<string, string | number>, body?: unknown, signal?: AbortSignal, token?: string}} Options */

/** @param {string} method @param {string} path @param {Options} options */
export async function request(method, path, { query = {}, body, signal, token } = {}) {
  const search = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, `${value}`]));
  const raw = body instanceof Blob;
  const headers = {
    Authorization: `Bearer ${token ?? kept.get("session")}`,
    "Content-Type": raw ? "application/octet-stream" : "application/json",
    "X-Sent-At": `${now()}`,
  };
  const reply = await fetch(`api/${path}?${search}`, {
    method,
    headers,
    signal,
    body: raw ? body : JSON.stringify(body),
  }).catch(unreachable);
  if (reply.ok) return reply;
  if (reply.status === 401 && !token) {
    kept.set("session", null);
    dispatchEvent(new Event("refresh"));
  }
  const { detail } = await reply.json().catch(() => ({ detail: `the node answered ${reply.status}` }));
  throw new Refusal(detail, reply.status);
}

/** @param {string} method @param {string} path @param {Options} [options] @returns {Promise<any>} */
export async function call(method, path, options) {
  const reply = await request(method, path, options);
  return reply.status === 204 ? null : reply.json().catch(unreachable);
}

/** @param {string} path @param {Options["query"]} [query] */
export const get = (path, query) => call("GET", path, { query });

/** @param {number} seconds */
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

/** Run a job over and over until the signal, and outlast a node that is out of reach.
 * @param {AbortSignal} signal @param {number} seconds @param {() => unknown} job */
export async function repeat(signal, seconds, job) {
  while (!signal.aborted) {
    try {
      await job();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
    await pause(seconds);
  }
}
