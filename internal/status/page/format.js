// Numbers and messages for people.

import { html } from "./dom.js";

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds} s`;
  if (minutes < 60) return join(" ", `${minutes} min`, seconds % 60 > 0 && `${seconds % 60} s`);
  return join(" ", `${Math.floor(minutes / 60)} h`, minutes % 60 > 0 && `${minutes % 60} min`);
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const amount = bytes / 1024 ** power;
  return `${Number(amount.toFixed(amount < 10 ? 2 : 0))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {string | number} time */
export const clock = (time) => new Date(time).toTimeString().slice(0, 8);

/** @type {(amount: number, noun: string) => string} */
export const counted = (amount, noun) => `${amount} ${noun}${amount === 1 ? "" : "s"}`;

/** @type {(separator: string, ...parts: (string | false | undefined)[]) => string} */
export const join = (separator, ...parts) => parts.filter(Boolean).join(separator);

/**
 * A box for an error or a diagnosis. Its tables and its lines to paste keep their shape.
 * @param {"blocked" | "stuck"} tone
 * @param {string} text
 * @param {Element} [action]
 */
export function note(tone, text, action) {
  /** @type {{shaped: boolean, lines: string[]}[]} */
  const blocks = [];
  for (const line of text.trim().split("\n")) {
    const shaped = /^ | {2}/.test(line);
    const last = blocks.at(-1);
    if (last?.shaped === shaped) last.lines.push(line);
    else blocks.push({ shaped, lines: [line] });
  }
  const parts = blocks.map(({ shaped, lines }) => html(shaped ? "pre" : "p", "", lines.join("\n")));
  return html("div", `note ${tone}`, ...parts, action);
}
