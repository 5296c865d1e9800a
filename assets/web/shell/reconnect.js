// Waiting out a network cut.
import { pause } from "./dom.js";
import { call } from "./server.js";

const PROBE_MILLISECONDS = 1500;

/** Resolves once the server answers, with whether it had been out of reach. @param {AbortSignal} [signal] */
export async function reconnected(signal) {
  let waited = false;
  while (!signal?.aborted && (await call("ping", {}, { quiet: true })).error) {
    waited = true;
    await pause(PROBE_MILLISECONDS);
  }
  return waited;
}
