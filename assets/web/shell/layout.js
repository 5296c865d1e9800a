// Folding and resizing the panels. The reader's choices are stored with their settings, on the server.
import { find, findAll, listen } from "./dom.js";
import { call } from "./server.js";

/** `fold-PANEL` is a boolean. `size-NAME` is in per cent of the window, and 0 means the default. @typedef {Record<string, boolean | number | string>} Layout */

const KEY_STEP = 24;
/** @type {Layout} */
let layout = {};
/** @type {Layout} */
let unsaved = {};
/** @type {Promise<unknown>} */
let saving = Promise.resolve();

/** @param {string} selector */
const everywhere = (selector) => findAll(document, `#hilum ${selector}`);
/** @param {HTMLElement} handle */
const isUpright = ({ dataset }) => dataset.edge === "left" || dataset.edge === "right";
/** Of the panel that a handle sizes, in pixels. @param {HTMLElement} handle */
const extent = (handle) => find(document, handle.dataset.of ?? "")[isUpright(handle) ? "offsetWidth" : "offsetHeight"];
/** @param {HTMLElement} handle @param {number} pixels */
const share = (handle, pixels) => Math.round((1e4 * pixels) / (isUpright(handle) ? innerWidth : innerHeight)) / 100;

/** One at a time, so that the last choice is the one that stays. */
function save() {
  const changes = unsaved;
  unsaved = {};
  if (Object.keys(changes).length) saving = saving.then(() => call("choose", { layout: changes }));
}

/** @param {Layout} changes */
function preview(changes) {
  Object.assign(layout, changes);
  Object.assign(unsaved, changes);
  drawLayout();
}

/** @param {Layout} changes */
function change(changes) {
  preview(changes);
  save();
}

/** Also called when panels have been mounted, shown or hidden. */
export function drawLayout() {
  const page = find(document, "#hilum");
  for (const fold of everywhere("[data-slot] [data-fold]")) {
    const slot = /** @type {HTMLElement} */ (fold.closest("[data-slot]"));
    const folded = Boolean(layout[`fold-${slot.dataset.slot}`]);
    slot.toggleAttribute("data-folded", folded);
    fold.ariaExpanded = String(!folded);
    fold.title = folded ? "Unfold" : "Fold";
  }
  /** @param {Element} region */
  const unfolded = (region) =>
    [region, ...region.children].filter((each) => each.matches("[data-slot]:not([data-folded], [hidden])"));
  const regions = everywhere("[data-region]");
  for (const slot of everywhere("[data-region] > [data-slot]")) {
    const open = unfolded(slot.parentElement ?? slot);
    slot.toggleAttribute("data-alone", open.length === 1 && open[0] === slot);
  }
  const collapsed = regions.filter((region) => !unfolded(region).length);
  page.dataset.collapsed = collapsed.map((region) => region.dataset.region).join(" ");
  for (const handle of everywhere("[data-resize]")) {
    const name = `size-${handle.dataset.resize}`;
    page.style.setProperty(
      `--${name}`,
      layout[name] ? `${Number(layout[name])}${isUpright(handle) ? "vw" : "vh"}` : "",
    );
    const sized = find(page, handle.dataset.of ?? "");
    handle.ariaDisabled = String(collapsed.includes(sized) || sized.matches("[data-folded], [data-alone]"));
  }
}

/** @param {string} panel */
export const toggleFold = (panel) => change({ [`fold-${panel}`]: !layout[`fold-${panel}`] });

/** Unfold a panel, because something in it was selected. @param {string} panel */
export function reveal(panel) {
  if (layout[`fold-${panel}`]) toggleFold(panel);
}

/** @param {HTMLElement} handle */
function startHandle(handle) {
  const [name, upright] = [`size-${handle.dataset.resize}`, isUpright(handle)];
  const outwards = handle.dataset.edge === "right" || handle.dataset.edge === "bottom" ? 1 : -1;
  const announce = () => handle.setAttribute("aria-valuenow", `${Math.round(share(handle, extent(handle)))}`);
  /** @param {number} pixels */
  const resize = (pixels) => {
    preview({ [name]: share(handle, Math.max(1, pixels)) });
    announce();
  };
  Object.assign(handle, { role: "separator", tabIndex: 0, title: "Drag to resize. A double click resets it" });
  handle.ariaOrientation = upright ? "vertical" : "horizontal";
  announce();
  /** @param {PointerEvent} event */
  const along = (event) => outwards * (upright ? event.clientX : event.clientY);
  let offset = 0;
  listen(handle, "pointerdown", (event) => {
    event.preventDefault();
    offset = extent(handle) - along(event);
    handle.setPointerCapture(event.pointerId);
  });
  listen(handle, "pointermove", (event) => handle.hasPointerCapture(event.pointerId) && resize(offset + along(event)));
  // A drag or a held key is saved when it ends.
  for (const end of /** @type {const} */ (["lostpointercapture", "keyup", "blur"])) listen(handle, end, save);
  listen(handle, "dblclick", () => change({ [name]: 0 }));
  listen(handle, "focus", announce);
  listen(handle, "keydown", (event) => {
    const way = (upright ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"]).indexOf(event.key);
    if (way >= 0) resize(extent(handle) + outwards * (way ? KEY_STEP : -KEY_STEP));
    else if (event.key === "Enter") change({ [name]: 0 });
    else return;
    event.preventDefault();
  });
}

/** @param {HTMLElement} page @param {Layout} stored */
export function startLayout(page, stored) {
  layout = stored;
  for (const handle of findAll(page, "[data-resize]")) startHandle(handle);
  listen(page, "click", ({ target }) => {
    const slot = target instanceof Element && target.closest("[data-fold]")?.closest("[data-slot]");
    if (slot instanceof HTMLElement) toggleFold(slot.dataset.slot ?? "");
  });
  listen(find(page, "#reset-layout"), "click", () =>
    change(Object.fromEntries(Object.keys(layout).map((key) => [key, key.startsWith("fold-") ? false : 0]))),
  );
  drawLayout();
}
