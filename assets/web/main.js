// Start the page.
/** @import { Session } from "./api.js" */
import { Audit } from "./audit.js";
import { find, findAll, listen, oneAtATime, press } from "./dom.js";
import { Intake, showProblems } from "./intake.js";
import { startKeys } from "./keys.js";
import { Lock } from "./lock.js";
import { call, connection } from "./server.js";
import { Catalogue } from "./study.js";
import { offerTour } from "./tour.js";
import { Worklist } from "./worklist.js";
import { Workspace } from "./workspace.js";

/** @param {HTMLElement} page @param {Session} session */
function startTabs(page, { roles, actions }) {
  const audit = new Audit(find(page, "#audit"), actions);
  /** @param {string} name */
  const showTab = (name) => {
    page.dataset.tab = name;
    for (const tab of findAll(page, "#top nav button")) press(tab, tab.id === `tab-${name}`);
    if (name === "audit") audit.show();
  };
  for (const [name, role] of /** @type {const} */ ([
    ["reading", "reader"],
    ["audit", "auditor"],
  ])) {
    const tab = find(page, `#tab-${name}`);
    tab.hidden = !roles.includes(role);
    listen(tab, "click", () => showTab(name));
  }
  if (!roles.includes("reader")) showTab("audit");
}

/** @param {HTMLElement} page @param {Session} session */
function startReading(page, session) {
  const workspace = new Workspace(find(page, "#workspace"), Boolean(session.settings.research));
  const worklist = new Worklist(find(page, "#worklist"), workspace, session.settings);
  new Intake(page, worklist);
  startKeys(page, worklist);
  showProblems(session.problems);
  if (session.demo) {
    const reset = find(page, "#reset-demo");
    reset.hidden = false;
    const startAgain = async () => {
      worklist.stop();
      await call("reset_demo", {});
      location.replace("/");
    };
    listen(reset, "click", oneAtATime(startAgain));
    offerTour(page);
  }
  return worklist;
}

/** @param {HTMLElement} element @param {GradioServer} server */
export async function start(element, server) {
  const page = find(element, "#hilum");
  const study = new URLSearchParams(location.hash.slice(1)).get("study")?.match(/^[\w-]{1,64}$/)?.[0];
  history.replaceState(null, "", `/${location.hash}`); // drops the token
  Object.assign(connection, { server, onLocked: () => location.replace("/") });
  const { result: session } = await call("start", { study });
  if (!session) return;
  const { model } = new Catalogue(session.model);
  connection.reader = find(page, "#reader").textContent = session.reader;
  find(page, "#about").textContent =
    `${model.name} (${model.hash.slice(0, 12)}). Validation: ${model.validation}. Hover over a diagnosis for its figures. ` +
    "Diagnosis bars use a square-root scale. The signs and their links are model-labelled: no clinician has reviewed them.";
  listen(find(page, "#show-help"), "click", () => find(page, "#help", HTMLDialogElement).showModal());
  startTabs(page, session);
  const worklist = session.roles.includes("reader") ? startReading(page, session) : null;
  const lock = new Lock(page, () => {
    worklist?.stop();
    worklist?.workspace.open(null);
  });
  if (session.idle_seconds) {
    lock.whenIdle(session.idle_seconds);
    find(page, "#logout").hidden = false;
    listen(find(page, "#logout button"), "click", () => lock.lock());
  }
  await worklist?.workspace.open(session.study);
  await worklist?.refresh();
  page.dataset.ready = "true";
}
