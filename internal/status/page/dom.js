// Building and updating the document. Strings only ever become text nodes or attribute values.

/** @typedef {Element | string | false | undefined} Child */
/** @typedef {Record<string, string | number | boolean>} Attributes */

/**
 * @param {Element} element
 * @param {string | Attributes} attributes A string is the class.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value !== "") element.setAttribute(name, String(value));
  }
  element.append(...present(children));
  return element;
}

/** @param {Child[]} children */
const present = (children) => children.flatMap((child) => (child ? [child] : []));

/** @type {(tag: string, attributes: string | Attributes, ...children: Child[]) => Element} */
export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {typeof html} */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export const byID = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Gives the parent these children, changing only what differs, so that focus, selection and scrolling stay.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  patchChildren(parent, html("div", "", ...children));
}

/**
 * Like show, for children that have ids and may change places.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function showByID(parent, children) {
  const focused = document.activeElement;
  const wanted = new Set(children.map((child) => child.id));
  for (const old of [...parent.children]) {
    if (!wanted.has(old.id)) old.remove();
  }
  let next = parent.firstElementChild;
  for (const child of children) {
    const old = document.getElementById(child.id);
    if (old) patch(old, child);
    if (old && old === next) next = old.nextElementSibling;
    else parent.insertBefore(old ?? child, next);
  }
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function patchChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  for (const [i, child] of wanted.entries()) {
    const there = old.childNodes[i];
    if (there) patch(there, child);
    else old.append(child);
  }
  while (old.childNodes.length > wanted.length) old.lastChild?.remove();
}

/**
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old instanceof Text && fresh instanceof Text) {
    patchText(old, fresh.data);
    return;
  }
  if (!(old instanceof Element && fresh instanceof Element && old.tagName === fresh.tagName)) {
    old.replaceWith(fresh);
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

/**
 * Replaces only the part that differs, such as the age in a diagnosis, as a selection survives that.
 * @param {Text} node
 * @param {string} text
 */
function patchText(node, text) {
  const old = node.data;
  const shorter = Math.min(old.length, text.length);
  let sameStart = 0;
  while (sameStart < shorter && old[sameStart] === text[sameStart]) sameStart++;
  let sameEnd = 0;
  while (sameStart + sameEnd < shorter && old.at(-1 - sameEnd) === text.at(-1 - sameEnd)) sameEnd++;
  node.replaceData(sameStart, old.length - sameStart - sameEnd, text.slice(sameStart, text.length - sameEnd));
}
