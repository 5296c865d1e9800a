// Small DOM helpers. Text only ever enters the page as text nodes, never as markup.

/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * @template {Element} [Kind=HTMLElement]
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => Kind} [kind]
 * @returns {Kind}
 */
export function find(root, selector, kind) {
  const element = root.querySelector(selector);
  if (!(element instanceof (kind ?? HTMLElement))) throw new Error(`The page has no ${selector}`);
  return /** @type {Kind} */ (element);
}

/** @param {ParentNode} root @param {string} selector */
export const findAll = (root, selector) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);

/**
 * A named part of one component.
 * @template {Element} [Kind=HTMLElement]
 * @param {ParentNode} root
 * @param {string} name
 * @param {new () => Kind} [kind]
 */
export const part = (root, name, kind) => find(root, `[data-part=${name}]`, kind);

/**
 * Add a fresh copy of a component's markup. Only the study being read gets ids, since scripts rely on them being unique.
 * @param {HTMLElement} parent @param {string} name @param {boolean} [withIds]
 */
export function mount(parent, name, withIds = false) {
  const copy = document.importNode(find(document, `[data-template=${name}]`, HTMLTemplateElement).content, true);
  for (const element of withIds ? findAll(copy, "[data-part]") : []) element.id = element.dataset.part ?? "";
  return parent.appendChild(part(copy, name));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "dataset">> & { dataset?: Record<string, string> }} [properties]
 * @param {Child[]} children
 */
export function make(tag, properties = {}, ...children) {
  const { dataset, ...rest } = properties;
  const element = document.createElement(tag);
  Object.assign(element, rest);
  Object.assign(element.dataset, dataset);
  fill(element, ...children);
  return element;
}

/** Empty children are left out. Text that is there already stays, since setting it costs a layout. @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  const shown = children.filter((child) => child || child === 0);
  const plain = !element.firstElementChild && !shown.some((child) => child instanceof Node);
  if (plain && element.textContent === shown.join("")) return;
  element.replaceChildren(...shown.map((child) => (child instanceof Node ? child : String(child))));
}

/** Leaves alone what would look the same, so that a selection, the focus and a screen reader are not disturbed. @param {Element} element @param {Child[]} children */
export function fillIfChanged(element, ...children) {
  const wanted = /** @type {Element} */ (element.cloneNode());
  fill(wanted, ...children);
  if (!wanted.isEqualNode(element)) element.replaceChildren(...wanted.childNodes);
}

/** Moves nothing that is in order already, and keeps the focus where it was. @param {Element} list @param {Element[]} items */
export function arrange(list, items) {
  const [wanted, focused] = [new Set(items), document.activeElement];
  for (const child of [...list.children]) if (!wanted.has(child)) child.remove();
  let next = list.firstElementChild;
  for (const item of items) {
    if (item === next) next = item.nextElementSibling;
    else list.insertBefore(item, next);
  }
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** @param {string} label @param {() => unknown} act @param {{ title?: string, dataset?: Record<string, string> }} [properties] */
export function button(label, act, properties = {}) {
  const element = make("button", { type: "button", ...properties }, label);
  listen(element, "click", (event) => {
    event.stopPropagation();
    act();
  });
  return element;
}

/**
 * Unlike an `on...` property, this never takes a listener's `false` for preventDefault.
 * @template {keyof HTMLElementEventMap} Name
 * @param {HTMLElement} element @param {Name} name @param {(event: HTMLElementEventMap[Name]) => unknown} listener
 */
export const listen = (element, name, listener) => element.addEventListener(name, listener);

/** Ignore calls while one is still running, such as the second half of a double click. @param {() => Promise<unknown>} act */
export function oneAtATime(act) {
  let running = false;
  return async () => {
    if (running) return;
    running = true;
    await act().finally(() => {
      running = false;
    });
  };
}

/** @param {Element} element @param {boolean} pressed */
export const press = (element, pressed) => element.setAttribute("aria-pressed", String(pressed));

/** @param {EventTarget | null} target */
export const takesText = (target) =>
  target instanceof Element &&
  target.matches("textarea, select, input:not([type=checkbox], [type=radio], [type=range], [type=file])");

/** A name inside a sentence. Abbreviations keep their capitals. @param {string} name */
export const inSentence = (name) => name.replace(/^\p{Lu}(?!\p{Lu})/u, (first) => first.toLowerCase());

/** Neither certainty is ever shown for an estimate. @param {number} p */
export const percent = (p) => (p < 0.005 ? "<1%" : p >= 0.995 ? ">99%" : `${Math.round(100 * p)}%`);

/** @param {number} milliseconds @returns {Promise<undefined>} */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
