// The demo's guided tour.
import { find, listen } from "./dom.js";

const STOPS = [
  [
    "viewer",
    "The films, at full depth. Drag to window, scroll to zoom. The model decided which view each one is from its pixels.",
  ],
  [
    "diagnoses",
    "The model's diagnoses. ▲ marks a likely one, and △ a possible one. Click one to bring its signs forward.",
  ],
  [
    "concepts",
    "The diagnoses come only from these signs. Set one to Present or Absent now, and watch the diagnoses answer.",
  ],
  [
    "graph",
    "The model's real attention from the diagnosis to each sign, beside the measured effect of toggling that sign.",
  ],
  [
    "report",
    "Mark your own findings, write an impression and sign. The model's output never becomes a finding by itself.",
  ],
  ["tab-audit", "Every step was logged before it was shown. Open Audit to see and export the record."],
];

/** @param {HTMLElement} page */
export function offerTour(page) {
  let place = -1;
  /** @param {number} index */
  const goTo = (index) => {
    place = index;
    page.querySelector(".toured")?.classList.remove("toured");
    find(page, "#tour").hidden = !STOPS[index];
    if (!STOPS[index]) return;
    const [id, text] = STOPS[index];
    find(page, `#${id}`).classList.add("toured");
    find(page, "#tour-text").textContent = `${index + 1} of ${STOPS.length}. ${text}`;
  };
  listen(find(page, "#start-tour"), "click", () => goTo(0));
  listen(find(page, "#tour-next"), "click", () => goTo(place + 1));
  listen(find(page, "#tour-end"), "click", () => goTo(-1));
  find(page, "#start-tour").hidden = find(page, "#tour").hidden = false;
  find(page, "#tour-text").textContent =
    "This is a demo: identifiers are hidden and the log is thrown away. Take a one-minute tour?";
}
