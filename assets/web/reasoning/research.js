// The heads, layers and experts behind one diagnosis, as tables.
/** @import { Internals } from "../api.js" */
/** @import { Result } from "./attention.js" */
import { make, percent } from "../shell/dom.js";

/** A table whose cells show their share. @param {string[]} columns @param {string[]} names @param {number[][]} shares @param {"shade" | "length"} className */
function chart(columns, names, shares, className = "shade") {
  const rows = shares.map((row, place) => {
    const cells = row.map((share) => {
      const cell = make("td", { className }, percent(share));
      cell.style.setProperty("--share", `${100 * share}%`);
      return cell;
    });
    return make("tr", {}, make("th", { scope: "row" }, names[place]), ...cells);
  });
  const heads = make("tr", { className: "dim" }, ...columns.map((name) => make("th", { scope: "col" }, name)));
  const table = make("table", {}, make("thead", {}, heads), make("tbody", {}, ...rows));
  return make("div", { className: "chart", tabIndex: 0 }, table);
}

/** @param {number[][]} rows */
const transposed = (rows) => rows[0].map((_, column) => rows.map((row) => row[column]));

/** @param {unknown[]} parts */
const numbered = (parts) => parts.map((_, index) => `${index + 1}`);

/** @param {Result} result @param {Internals} internals */
const signNames = (result, { signs }) => signs.map((id) => result.signs[id].name);

/** Each gives a figure and its caption. @type {Record<string, (result: Result, internals: Internals, diagnosis: string) => [HTMLElement, string]>} */
export const RESEARCH_VIEWS = {
  heads: (result, internals) => [
    chart(["Head", ...numbered(internals.heads)], signNames(result, internals), transposed(internals.heads)),
    "Each head's part in each sign's share. The last head holds the signs that speak against the diagnosis.",
  ],
  layers: (result, internals) => [
    chart(
      ["Layer.head", ...internals.layers.flatMap((heads, layer) => numbered(heads).map((n) => `${layer + 1}.${n}`))],
      signNames(result, internals),
      transposed(internals.layers.flat()),
    ),
    "The attention of the context layers. They weigh the signs for this patient, and add no evidence of their own.",
  ],
  experts: (result, internals, diagnosis) => [
    chart(
      ["Expert", ...numbered(internals.routing[0])],
      [result.diagnoses[diagnosis].name, ...signNames(result, internals)],
      internals.routing,
    ),
    "How the diagnosis is shared among the last layer's experts, and each sign among the first layer's.",
  ],
  question: (result, { question }) => [
    chart(["Layer", ...numbered(question)], result.model.question, transposed(question), "length"),
    "The diagnosis's attention to the words of the question. It is the same for every study.",
  ],
};
