// Every report that has not gone to the PACS, or has gone under the wrong patient.
/** @import { PacsStatus, Unsent } from "../api.js" */
/** @import { Workspace } from "../shell/workspace.js" */
import { button, fill, make, oneAtATime } from "../shell/dom.js";
import { confirmed } from "../shell/messages.js";
import { call } from "../shell/server.js";

const TITLE = "Outbox";

export class Outbox {
  #rows = make("ul");
  #listed = "";
  badge = Object.assign(
    button("", () => this.#open()),
    { id: "pacs-unsent", hidden: true },
  );

  /** @param {Workspace} workspace @param {() => unknown} refresh */
  constructor(workspace, refresh) {
    this.workspace = workspace;
    this.refresh = refresh;
    const retry = button("Try now", () => call("pacs_retry", {}).then(refresh));
    const close = button("Close", () => this.dialog.close());
    this.dialog = make(
      "dialog",
      { id: "pacs-outbox", ariaLabel: TITLE },
      make("header", {}, make("h2", {}, TITLE), make("div", { className: "tools" }, retry, close)),
      this.#rows,
    );
  }

  /** @param {PacsStatus} status */
  async show({ outbox }) {
    if (outbox && this.badge.textContent !== outbox.text) this.badge.textContent = outbox.text;
    this.badge.hidden = !outbox;
    this.badge.dataset.state = outbox?.state ?? "";
    if (this.dialog.open) await this.#draw();
  }

  async #open() {
    await this.#draw();
    if (!this.dialog.open) this.dialog.showModal();
  }

  async #draw() {
    const { result } = await call("pacs_outbox", {}, { quiet: this.dialog.open });
    if (!result || JSON.stringify(result) === this.#listed) return;
    this.#listed = JSON.stringify(result);
    const rows = result.reports.map((report) => this.#row(report));
    if (result.more) rows.push(make("li", {}, `${result.more} more are listed once these have gone.`));
    fill(this.#rows, ...(rows.length ? rows : [make("li", {}, "Every report has been sent.")]));
  }

  /** @param {Unsent} report */
  #row({ study, reading, label, reader, can_open, can_stop, is_task, progress: { state, text } }) {
    const open = () => {
      this.dialog.close();
      return study === this.workspace.wanted || this.workspace.open(study);
    };
    const stop = oneAtATime(() => call("pacs_stop", { study, reading }).then(this.refresh));
    const close = oneAtATime(async () => {
      if (!(await confirmed(`Close this task? ${text}`, "Close the task"))) return;
      await call("close_task", { study, reading }).then(this.refresh);
    });
    const about = make(
      "div",
      {},
      make("span", {}, make("bdi", {}, label), make("span", { className: "dim" }, `, signed by ${reader}`)),
      make("span", { className: "pacs-state", dataset: { state } }, text),
    );
    const tools = make(
      "div",
      { className: "tools" },
      can_open && button("Open", open),
      can_stop && button("Stop", stop),
      is_task && button("Close the task", close),
    );
    return make("li", {}, about, tools);
  }
}
