// Asks the daemon again and again, and answers the reader's clicks and keys.

import { byID, show } from "./dom.js";
import { clock } from "./format.js";
import { showHosts } from "./hosts.js";
import { count } from "./model.js";
import { summary, verdict } from "./summary.js";

/** @type {import("./hosts.js").Choices} */
const choices = { open: new Set(), filter: "all", search: "" };
const search = /** @type {HTMLInputElement} */ (byID("search"));

/** @type {import("./model.js").Status | undefined} */
let status;

function render() {
  if (!status) return;
  const troubled = count(status.hosts, "blocked") + count(status.hosts, "stuck");
  document.title = `${troubled > 0 ? `(${troubled}!) ` : ""}${verdict(status)} · ${status.cluster}`;
  show(byID("summary"), ...summary(status));
  showHosts(status, choices);
}

/** @param {string} problem Empty while the daemon answers. */
function showConnection(problem) {
  const stale = status ? ` This is how things stood at ${clock(status.now)}.` : "";
  document.body.className = problem ? "gone" : "live";
  show(byID("connection"), problem ? "Not connected" : "Live");
  show(byID("gone"), problem && `${problem}${stale} Still trying.`);
  if (problem) document.title = "Not connected · metalstrap";
}

/** @returns {Promise<string>} What went wrong, if anything. */
async function ask() {
  try {
    // The origin leaves out a password in the page's address, which fetch would refuse.
    const reply = await fetch(new URL("status", location.origin + location.pathname), { signal: AbortSignal.timeout(10_000) });
    if (reply.status === 401) return "The daemon refuses the token: reload the page to enter it again.";
    status = await reply.json();
    return "";
  } catch {
    return "The daemon doesn't answer: it has stopped, or can't be reached.";
  }
}

async function poll() {
  const problem = await ask();
  setTimeout(poll, 1000 + 5 * (status?.hosts.length ?? 0));
  if (!problem) render();
  showConnection(problem);
}

/** @param {MouseEvent} event */
function choose({ target, detail: byPointer }) {
  if (!(target instanceof Element)) return;
  const name = target.closest("[data-host]")?.getAttribute("data-host");
  const filter = target.closest("[data-filter]")?.getAttribute("data-filter");
  const selecting = byPointer && !target.closest("button") && getSelection()?.type === "Range";
  if (name && !selecting && !choices.open.delete(name)) choices.open.add(name);
  if (filter) choices.filter = filter;
  const sought = target.getAttribute("data-find");
  if (sought) reveal(sought);
  else render();
}

/** @param {string} name */
function reveal(name) {
  choices.open.add(name);
  [choices.filter, choices.search, search.value] = ["all", "", ""];
  render();
  byID(`host-${name}`).querySelector("button")?.focus();
}

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const buttons = [...byID("lanes").querySelectorAll("button")];
  const at = buttons.indexOf(/** @type {HTMLButtonElement} */ (event.target));
  /** @type {Record<string, HTMLElement | undefined>} */
  let targets = { "/": search };
  if (event.target === search) targets = { ArrowDown: buttons[0] };
  if (at >= 0)
    targets = { ...targets, ArrowDown: buttons[at + 1], ArrowUp: buttons[at - 1], Home: buttons[0], End: buttons.at(-1) };
  const target = targets[event.key];
  if (target?.offsetParent) {
    event.preventDefault();
    target.focus();
  }
}

byID("hosts").addEventListener("click", choose);
document.addEventListener("keydown", moveFocus);
search.addEventListener("input", () => {
  choices.search = search.value;
  render();
});
poll();
