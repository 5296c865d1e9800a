// Start the page.
/** @import { Session } from "../api.js" */

import { Teach } from "../reasoning/teach.js";
import { Intake, showProblems } from "../worklist/intake.js";
import { startPacs } from "../worklist/pacs.js";
import { Worklist } from "../worklist/worklist.js";
import { button, fill, find, findAll, listen, oneAtATime } from "./dom.js";
import { stopGradioTimer } from "./gradio-timer.js";
import { startKeys } from "./keys.js";
import { startLayout } from "./layout.js";
import { Lock } from "./lock.js";
import { startNotices } from "./notices.js";
import { call, connection } from "./server.js";
import { Catalogue } from "./study.js";
import { offerTour } from "./tour.js";
import { Workspace } from "./workspace.js";

/** @param {HTMLElement} page @param {Session} session */
function startReading(page, session) {
  startLayout(page, session.settings.layout);
  const workspace = new Workspace(page, session.settings);
  const worklist = new Worklist(find(page, "#worklist"), workspace, session.settings);
  new Intake(page, worklist);
  startKeys(page, worklist);
  if (session.roles.includes("lead")) new Teach(page, workspace, session.model);
  for (const twin of findAll(page, "[data-click]")) {
    listen(twin, "click", () => find(page, twin.dataset.click ?? "").click());
  }
  showProblems(session.problems);
  if (session.demo) {
    const reset = find(page, "#reset-demo");
    reset.hidden = false;
    const startAgain = async () => {
      worklist.stop();
      const { result } = await call("reset_demo", {});
      if (result) location.replace("/");
      else worklist.resume();
    };
    listen(reset, "click", oneAtATime(startAgain));
    offerTour(page, worklist);
  }
  return worklist;
}

/** @param {HTMLElement} element */
export async function start(element) {
  const page = find(element, "#hilum");
  const study = new URLSearchParams(location.hash.slice(1)).get("study")?.match(/^[\w-]{1,64}$/)?.[0];
  history.replaceState(null, "", `/${location.hash}`); // drops the token
  connection.onLocked = () => location.replace("/login");
  const { result: session } = await call("start", { study });
  if (!session) {
    return fill(
      find(page, "[data-slot=banner]"),
      button("Try again", () => location.reload()),
    );
  }
  const { model } = new Catalogue(session.model);
  connection.reader = find(page, "#reader").textContent = session.reader;
  find(page, "#about").textContent =
    `${model.name} (${model.hash.slice(0, 12)}). Validation: ${model.validation}. Hover over a diagnosis for its figures. ` +
    "Diagnosis bars use a square-root scale. The signs and their links are model-labelled: no clinician has reviewed them.";
  listen(find(page, "#show-help"), "click", () => find(page, "#help", HTMLDialogElement).showModal());
  find(page, "#top nav").hidden = !session.roles.includes("auditor");
  const worklist = startReading(page, session);
  const lock = new Lock(page, () => {
    worklist.stop();
    worklist.workspace.close();
  });
  if (session.idle_seconds) {
    lock.whenIdle(session.idle_seconds);
    find(page, "#logout").hidden = false;
    listen(find(page, "#logout button"), "click", () => lock.lock());
  }
  await worklist.workspace.open(session.study);
  await Promise.all([worklist.refresh(), startPacs(page, worklist), startNotices(page)]);
  stopGradioTimer();
  page.dataset.ready = "true";
}
