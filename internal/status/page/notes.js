// Messages, and the commands and hints that go with them.

import { html } from "./dom.js";
import { diskType, duration, join, size } from "./format.js";
import { health, warnings } from "./model.js";

/** @import {Child} from "./dom.js" */
/** @import {DiskChoice, Host, Step} from "./model.js" */

/**
 * A box for a message. Its indented lines, which are tables or text to paste, keep their shape.
 * @param {"blocked" | "stuck" | "left" | "past"} tone
 * @param {string} text
 * @param {Child[]} more
 */
export function note(tone, text, ...more) {
  /** @type {{indented: boolean, lines: string[]}[]} */
  const blocks = [];
  for (const line of text.trim().split("\n")) {
    const indented = line.startsWith(" ");
    const last = blocks.at(-1);
    if (last?.indented === indented) last.lines.push(line);
    else blocks.push({ indented, lines: [line] });
  }
  const parts = blocks.map(({ indented, lines }) => html(indented ? "pre" : "p", "", lines.join("\n")));
  return html("div", `note ${tone}`, ...parts, ...more);
}

/** @param {string} text */
const toPaste = (text) =>
  html(
    "div",
    "paste",
    html("code", "", ...text.split(/(?<= )/).map((word) => html("span", "", word))),
    html("button", { "data-copy": text, "aria-label": `Copy ${text}` }, "Copy"),
  );

/** @param {Step} step */
export const nextStep = ({ advice, command }) => html("div", "step", html("p", "", `${advice}:`), toPaste(command));

/**
 * What is wrong with the host now, and the way out.
 * @param {Host} host
 * @param {number} now
 */
export function troubleNote(host, now) {
  const { error, diagnosis = "", diskChoices = [], nextTry, next = [] } = host;
  const steps = next.map(nextStep);
  switch (health(host)) {
    case "blocked":
      if (diskChoices.length === 0) return note("blocked", error, ...steps);
      // The rest of the message is the same disks, as text.
      return note("blocked", error.split("\n")[0] ?? "", html("ul", "choices", ...diskChoices.map(choice)), ...steps);
    case "stuck": {
      const again = nextTry && `metalstrap tries again by itself in ${duration(Date.parse(nextTry) - now)}.`;
      return note("stuck", diagnosis, again && html("p", "again", again), ...steps);
    }
    case "left":
      return note("left", join("\n", "metalstrap has given it up, and goes on without it.", error));
    default:
      return undefined;
  }
}

/** @param {DiskChoice} disk */
function choice(disk) {
  const facts = join(", ", size(disk.sizeBytes), diskType(disk), disk.model, disk.wwn && `WWN ${disk.wwn}`);
  const holds = disk.holds?.join(", ");
  return html(
    "li",
    "",
    html("p", "", html("strong", "", disk.name), ` ${facts}`, holds && html("b", "holds", `Holds ${holds}`)),
    toPaste(disk.hint),
  );
}

/**
 * What is worth knowing about the host, but doesn't stop it.
 * @param {Host} host
 */
export function remarkNotes(host) {
  const { lastFailure } = host;
  const stillTried = health(host) === "working" || health(host) === "stuck";
  return [
    stillTried && lastFailure && note("past", `The last attempt failed: ${lastFailure}`),
    ...warnings(host).map(({ message }) => note("stuck", `Warning: ${message}`)),
  ];
}
