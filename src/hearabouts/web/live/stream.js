import { pause, request } from "../api.js";

const RETRY_S = 2;
const LIFETIME_S = 40; // a connection that died unnoticed, as a locked phone's does, is replaced after so long

/** Follow the node's stream of devices until the signal. `EventSource` could not send the token.
 * @param {AbortSignal} signal @param {(device: Device) => void} onDevice @param {(connected: boolean) => void} onState */
export async function follow(signal, onDevice, onState) {
  while (!signal.aborted) {
    const connection = new AbortController();
    const hangUp = () => connection.abort();
    const timer = setTimeout(hangUp, (LIFETIME_S + 5) * 1000);
    signal.addEventListener("abort", hangUp);
    try {
      const reply = await request("GET", "stream", {
        query: { seconds: LIFETIME_S },
        signal: connection.signal,
      });
      onState(true);
      await read(/** @type {ReadableStream} */ (reply.body), onDevice);
    } catch {
      onState(false);
      await pause(RETRY_S);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", hangUp);
    }
  }
}

/** @param {ReadableStream} body @param {(device: Device) => void} onDevice */
async function read(body, onDevice) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const events = (rest + piece.value).split("\n\n");
    rest = events.pop() ?? "";
    for (const event of events)
      if (event.startsWith("data:")) onDevice(JSON.parse(event.slice("data:".length)));
  }
}
