// The audit tab: filter, page, follow one reading, verify and export.
/** @import { EventRow } from "./api.js" */
import { button, fill, find, findAll, listen, make, oneAtATime } from "./dom.js";
import { barChart, plot } from "./plots.js";
import { address, call } from "./server.js";

export class Audit {
  /** The filter of the listed events. @type {Record<string, string>} */
  #where = {};
  /** @type {(number | undefined)[]} */
  #pageStarts = [];
  /** @type {number | undefined} */
  #oldestShown;
  #turn = 0;

  /** @param {HTMLElement} root @param {string[]} actions */
  constructor(root, actions) {
    this.root = root;
    this.filters = find(root, "#filters", HTMLFormElement);
    fill(
      find(root, "[name=action]"),
      make("option", { value: "" }, "Any"),
      ...actions.map((action) => make("option", {}, action)),
    );
    listen(this.filters, "submit", (event) => {
      event.preventDefault();
      this.show();
    });
    listen(this.filters, "reset", () => setTimeout(() => this.show()));
    listen(
      find(root, "#older"),
      "click",
      oneAtATime(() => this.#showPage([...this.#pageStarts, this.#oldestShown])),
    );
    listen(
      find(root, "#newer"),
      "click",
      oneAtATime(() => this.#showPage(this.#pageStarts.slice(0, -1))),
    );
    listen(
      find(root, "#verify"),
      "click",
      oneAtATime(() => this.#verify()),
    );
    for (const choice of findAll(root, "[data-export]")) {
      listen(
        choice,
        "click",
        oneAtATime(() => this.#export(choice.dataset.export)),
      );
    }
  }

  #chosen() {
    const fields = [...new FormData(this.filters)].map(([name, value]) => [name, String(value).trim()]);
    return Object.fromEntries(fields.filter(([, value]) => value));
  }

  /** Whether the filter was accepted. */
  async show() {
    this.#where = this.#chosen();
    if (!(await this.#showPage([]))) return false;
    const { result } = await call("overruled", { where: this.#where });
    if (result && this.root.isConnected) plot(find(this.root, "#overruled"), barChart(result.names, result.counts));
    return true;
  }

  /** @param {(number | undefined)[]} starts */
  async #showPage(starts) {
    const [root, where, turn] = [this.root, this.#where, ++this.#turn];
    const { result } = await call("events", { where, before: starts.at(-1) });
    if (!result || turn !== this.#turn) return Boolean(result);
    const { events, more } = result;
    this.#pageStarts = starts;
    this.#oldestShown = events.at(-1)?.seq;
    const timeline = `Timeline of reading ${where.reading}, oldest first${more ? ". Earlier steps are under Older" : ""}`;
    find(root, "#log-title").textContent = !events.length
      ? "No event matches"
      : where.reading
        ? timeline
        : "Events, newest first";
    fill(find(root, "#events"), ...(where.reading ? events.reverse() : events).map((event) => this.#row(event)));
    find(root, "#older").toggleAttribute("disabled", !more);
    find(root, "#newer").toggleAttribute("disabled", !starts.length);
    return true;
  }

  /** @param {EventRow} event */
  #row({ seq, time, reader, action, study, reading, summary }) {
    const timeline = reading && !this.#where.reading && button("Timeline", () => this.#showTimeline(reading));
    const cells = [seq, time.slice(0, 19).replace("T", " "), reader, action, study, summary, timeline];
    return make("tr", { dataset: { action } }, ...cells.map((cell) => make("td", {}, cell)));
  }

  /** @param {string} reading */
  #showTimeline(reading) {
    for (const field of findAll(this.filters, "[name]")) {
      Object.assign(field, { value: field.matches("[name=reading]") ? reading : "" });
    }
    this.show();
  }

  async #verify() {
    const verdict = find(this.root, "#verified");
    verdict.textContent = "Verifying…";
    const { result, error } = await call("verify", {});
    verdict.textContent = result
      ? `✓ ${result.count} events verified. Keep this checkpoint elsewhere: ${JSON.stringify(result.checkpoint)}`
      : `✕ ${error.message}`;
  }

  /** @param {string} [format] */
  async #export(format) {
    // A link cannot report a failure, so the filter and the login are tried first.
    const changed = JSON.stringify(this.#chosen()) !== JSON.stringify(this.#where);
    if (!(changed ? await this.show() : (await call("ping", {})).result)) return;
    const identified = find(this.root, "#identified", HTMLInputElement);
    const query = { where: JSON.stringify(this.#where), identified: String(identified.checked) };
    // A plain link, so that a long log streams to disk and not into the tab's memory.
    make("a", { href: address(`export/${format}`, query), download: "" }).click();
    identified.checked = false;
  }
}
