// Shows each status, and answers the reader's clicks and keys.

import { follow } from "./connection.js";
import { byID, html, show } from "./dom.js";
import { clock } from "./format.js";
import { showHosts } from "./hosts.js";
import { nextStep } from "./notes.js";
import { summary, title } from "./summary.js";

/** @import {Status} from "./model.js" */

/** @type {import("./hosts.js").Choices} */
const choices = { open: new Set(), filter: "all", search: "" };
const search = /** @type {HTMLInputElement} */ (byID("search"));

/** @type {Status | undefined} */
let status;

function render() {
  if (!status) return;
  show(byID("summary"), ...summary(status));
  showHosts(status, choices);
  show(byID("next"), html("h2", "", "Next"), html("div", "", ...status.next.map(nextStep)));
}

/** @param {Status | string} news A status, or why there is none. */
function receive(news) {
  if (typeof news !== "string") {
    status = news;
    document.title = title(status);
    render();
    showConnection("live", "Live");
  } else if (status?.phase === "done") {
    showConnection("finished", "Finished");
  } else {
    const stale = status ? ` This is how things stood at ${clock(status.now)}.` : "";
    document.title = "Not connected · metalstrap";
    showConnection("gone", "Not connected", `${news}${stale} Still trying.`);
  }
}

/** @type {(state: string, name: string, banner?: string) => void} */
function showConnection(state, name, banner) {
  document.body.className = state;
  show(byID("connection"), name);
  show(byID("gone"), banner);
}

/** @param {MouseEvent} event */
async function copy({ target }) {
  const text = target instanceof HTMLElement && target.dataset.copy;
  if (!text) return;
  let outcome = "Copied";
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // A page that came by plain HTTP from another machine has no clipboard.
    getSelection()?.selectAllChildren(target.previousElementSibling ?? target);
    outcome = "Selected: copy it with your keyboard or menu";
  }
  show(byID("toast"), outcome);
  setTimeout(show, 2500, byID("toast"));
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
  const buttons = [...byID("lanes").querySelectorAll("button")].filter((button) => button.ariaExpanded);
  const at = buttons.indexOf(/** @type {HTMLButtonElement} */ (event.target));
  /** @type {Record<string, HTMLElement | undefined>} */
  let targets = { "/": search };
  if (event.target === search) targets = { ArrowDown: buttons[0] };
  if (at >= 0)
    targets = {
      ...targets,
      ArrowDown: buttons[at + 1],
      ArrowUp: buttons[at - 1],
      Home: buttons[0],
      End: buttons.at(-1),
    };
  const target = targets[event.key];
  if (target?.offsetParent) {
    event.preventDefault();
    target.focus();
  }
}

byID("hosts").addEventListener("click", choose);
document.addEventListener("click", copy);
document.addEventListener("keydown", moveFocus);
search.addEventListener("input", () => {
  // A search is of all hosts, so that a forgotten filter can't hide the one sought.
  [choices.search, choices.filter] = [search.value, "all"];
  render();
});
follow(receive);
