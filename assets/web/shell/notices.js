// What is wrong with the server, such as a triage that is behind, for as long as it lasts.
import { find, make } from "./dom.js";
import { call } from "./server.js";

const POLL_MILLISECONDS = 10000;

/** @param {HTMLElement} page */
export async function startNotices(page) {
  const line = make("span", { id: "server-notices", className: "warning" });
  find(page, "#notices").append(line);
  const refresh = async () => {
    if (!line.isConnected) return; // the tab is locked
    const { result } = await call("notices", {}, { quiet: true });
    const text = result?.notices.join(" ");
    if (text !== undefined && text !== line.textContent) Object.assign(line, { textContent: text, title: text });
    setTimeout(refresh, POLL_MILLISECONDS);
  };
  await refresh();
}
