// A list that shows what matters, and keeps the rest under a bar.
import { arrange, find, findAll, listen } from "./dom.js";

export class FoldingList {
  /** @param {HTMLElement} root @param {string} rowSelector */
  constructor(root, rowSelector) {
    this.root = root;
    this.rowSelector = rowSelector;
    this.toggle = find(root, "[aria-expanded]");
    this.rest = find(root, ".rest");
    listen(this.toggle, "click", () => {
      const open = !root.hasAttribute("data-open");
      this.unfold(open);
      if (open) this.rest.children[2]?.scrollIntoView({ block: "nearest" });
      else root.scrollTop = 0;
    });
  }

  /** Rows must not move while the pointer may be about to click on one. */
  get pointedAt() {
    return this.root.matches(":hover");
  }

  /** @param {boolean} open */
  unfold(open) {
    this.toggle.ariaExpanded = String(open);
    this.root.toggleAttribute("data-open", open);
  }

  /** @param {HTMLElement[]} lead @param {HTMLElement[]} rest */
  show(lead, rest) {
    arrange(find(this.root, ".lead ul"), lead);
    arrange(this.rest, rest);
    this.toggle.hidden = !rest.length;
  }

  /** The row after or before this one, or the first if there is none. @param {HTMLElement | undefined} row @param {number} offset */
  neighbour(row, offset) {
    const rows = findAll(this.root, this.rowSelector);
    const place = row ? rows.indexOf(row) : -1;
    return rows[place < 0 ? 0 : place + offset];
  }

  /** @param {HTMLElement | undefined} row */
  bringIntoView(row) {
    if (!row || this.#inView(row)) return;
    if (this.rest.contains(row)) this.unfold(true);
    row.scrollIntoView({ block: "nearest" });
  }

  /** @param {HTMLElement} row */
  #inView(row) {
    const [inner, outer] = [row.getBoundingClientRect(), this.root.getBoundingClientRect()];
    const bar = this.toggle.getBoundingClientRect();
    const [top, bottom] = this.rest.contains(row) ? [bar.bottom, outer.bottom] : [outer.top, bar.top || outer.bottom];
    return inner.top >= top - 1 && inner.bottom <= bottom + 1;
  }
}
