// What a row of the worklist says.
/** @import { Tier, WorklistRow } from "../api.js" */
import { make } from "../shell/dom.js";

/** @type {Record<Tier, string>} */
export const TIERS = { critical: "Critical", urgent: "Urgent", routine: "Routine", likely_normal: "Likely normal" };
const STATUS = { new: "○ New", opened: "◐ Opened", signed: "✓ Signed", refused: "✕ Refused", done: "✓ Done" };

/** Every critical flag is named, or else the most urgent one. @param {WorklistRow} row */
function flagLines({ flags }) {
  const named = flags.filter(({ critical }, place) => critical || place === 0);
  const lines = named.map(({ name, flag, critical }) =>
    make("span", { dataset: { flag, critical: `${critical}` } }, flag === "likely" ? `▲ ${name}` : `△ ${name}?`),
  );
  const more = flags.length - named.length;
  if (more) lines.at(-1)?.append(make("span", { className: "dim" }, `\u00a0+${more}\u00a0more`));
  return lines;
}

/** @param {WorklistRow} row */
export function describeRow(row) {
  const images = row.images ? `${row.images} image${row.images > 1 ? "s" : ""}` : "images removed";
  const state = make(
    "span",
    { className: "state" },
    make("span", { className: "status dim" }, `${STATUS[row.status]} · ${images}`),
    row.tier && make("span", { className: "tier" }, TIERS[row.tier]),
  );
  const identity = [row.patient_id, row.date].filter(Boolean).join(" · ");
  return [
    make("strong", { dir: "auto" }, row.label),
    identity && make("span", { className: "dim" }, identity),
    ...row.warnings.map((text) => make("span", { className: "warning" }, `⚠ ${text}`)),
    ...flagLines(row),
    row.remark && make("span", { className: row.status === "signed" ? "" : "dim" }, row.remark),
    row.viewers.length > 0 && make("span", { className: "dim" }, `Open with ${row.viewers.join(", ")}`),
    state,
  ];
}
