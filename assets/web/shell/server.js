// This tab's line to the server. Every request names the reader whom the tab shows, and is refused for anyone else.
/** @import { Api, Failure } from "../api.js" */
import { make } from "./dom.js";
import { notify } from "./messages.js";

/** @typedef {Api["commands"]} Commands */
/** @template Result @typedef {{ result: Result, error?: undefined } | { result?: undefined, error: Failure }} Answer */

const OFFLINE = {
  code: "offline",
  message: "The server did not answer, so what you last asked for may not have been done.",
};
const LOCKED = { code: "locked", message: "Your login has ended." };

/** @type {{ reader: string, onLocked: () => void }} */
export const connection = { reader: "", onLocked() {} };

/** @param {Failure} error @param {boolean} quiet */
function failed(error, quiet) {
  if (error.code === "locked") connection.onLocked();
  else if (!quiet) notify(error.message);
  return { error };
}

const COMMANDS = "/hilum/command";

/** @param {string} command @param {object} request */
const message = (command, request) => JSON.stringify({ command, reader: connection.reader, arguments: request });

/** Why a request was turned away. @param {Response} reply @returns {Promise<Failure>} */
async function refusal(reply) {
  if (reply.status === 400) return reply.json();
  if (reply.status === 401) return LOCKED;
  // Hilum words its own refusals in plain text. Any other page is a proxy's, with no server behind it.
  if (!reply.headers.get("Content-Type")?.startsWith("text/plain") && reply.status >= 500) return OFFLINE;
  return { code: reply.status === 503 ? "offline" : "internal", message: await reply.text() };
}

/**
 * @template {keyof Commands} Name
 * @param {Name} command
 * @param {Commands[Name]["request"]} request
 * @returns {Promise<Answer<Commands[Name]["reply"]>>}
 */
export async function call(command, request, { quiet = false } = {}) {
  /** @type {Answer<Commands[Name]["reply"]>} */
  let answer;
  try {
    const reply = await fetch(COMMANDS, { method: "POST", body: message(command, request) });
    answer = reply.ok ? await reply.json() : { error: await refusal(reply) };
  } catch {
    answer = { error: OFFLINE };
  }
  return answer.error ? failed(answer.error, quiet) : answer;
}

/**
 * For a tab that is closing, and cannot wait for the answer.
 * @template {keyof Commands} Name @param {Name} command @param {Commands[Name]["request"]} request
 */
export const callParting = (command, request) => navigator.sendBeacon(`${COMMANDS}?closing`, message(command, request));

/** @param {string} path @param {Record<string, string>} [query] */
export const address = (path, query = {}) =>
  `/hilum/${path}?${new URLSearchParams({ ...query, reader: connection.reader })}`;

/**
 * Move a file.
 * @template Result
 * @param {string} path
 * @param {(reply: Response) => Promise<Result>} read
 * @param {RequestInit & { quiet?: boolean, query?: Record<string, string> }} [options]
 * @returns {Promise<Answer<Result>>}
 */
export async function transfer(path, read, { quiet = false, query, ...options } = {}) {
  try {
    const reply = await fetch(address(path, query), options);
    return reply.ok ? { result: await read(reply) } : failed(await refusal(reply), quiet);
  } catch {
    return failed(
      { code: "offline", message: "The connection to the server broke before the file was through." },
      quiet,
    );
  }
}

/** @param {string} path @param {Record<string, string>} [query] */
export function download(path, query) {
  /** @param {Response} reply */
  const keep = async (reply) => {
    const name = reply.headers.get("Content-Disposition")?.match(/"(.*)"/)?.[1];
    const href = URL.createObjectURL(await reply.blob());
    make("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  };
  return transfer(path, keep, { query });
}
