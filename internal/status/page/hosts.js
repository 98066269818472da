// The list of hosts.

import { details } from "./details.js";
import { byID, html, show, showByID } from "./dom.js";
import { counted, duration, join, note } from "./format.js";
import { axis, lane, legend, scaleFor } from "./lane.js";
import { count, health, label, lastChange } from "./model.js";

/** @import {Scale} from "./lane.js" */
/** @import {Health, Host, Status} from "./model.js" */
/** @typedef {{open: Set<string>, filter: string, search: string}} Choices What the reader has picked. */

/** With more hosts than fit a screen, the rows are tighter, can be filtered, and trouble comes first. */
const fewHosts = 8;

/** @type {[Health, string][]} */
const groups = [
  ["blocked", "Blocked"],
  ["stuck", "May be stuck"],
  ["working", "Working"],
  ["installed", "Installed"],
];

/**
 * @param {Status} status
 * @param {Choices} choices
 */
export function showHosts(status, choices) {
  const many = status.hosts.length > fewHosts;
  const ordered = many ? groups.flatMap(([group]) => status.hosts.filter((host) => health(host) === group)) : status.hosts;
  const shown = ordered.filter((host) => matches(host, choices));
  const scale = scaleFor(status, innerWidth < 900 ? 4 : 8);
  byID("hosts").hidden = false;
  byID("hosts").classList.toggle("many", many);
  byID("no-match").hidden = shown.length > 0;
  show(byID("filters"), ...filters(status.hosts, choices.filter));
  show(byID("mosaic"), ...(many ? status.hosts.map(tile) : []));
  show(byID("axis"), axis(scale));
  showByID(
    byID("lanes"),
    shown.map((host) => row(host, scale, choices.open.has(host.name))),
  );
  show(byID("footer"), legend(), status.workers > 0 && html("p", "", `${counted(status.workers, "worker")} left to the cluster`));
}

/** @type {(host: Host, choices: Choices) => boolean} */
function matches(host, { filter, search }) {
  const macs = (host.inventory?.nics ?? []).map((nic) => nic.mac);
  const known = join(" ", host.name, host.bootMACAddress, host.inventory?.system.serialNumber, ...macs);
  return (filter === "all" || filter === health(host)) && known.toLowerCase().includes(search.trim().toLowerCase());
}

/** @type {(hosts: Host[], chosen: string) => Element[]} */
function filters(hosts, chosen) {
  /** @type {(filter: string, name: string, amount: number) => Element} */
  const button = (filter, name, amount) =>
    html(
      "button",
      { class: filter, "data-filter": filter, "aria-pressed": filter === chosen },
      `${name} `,
      html("b", "", `${amount}`),
    );
  return [button("all", "All", hosts.length), ...groups.map(([group, name]) => button(group, name, count(hosts, group)))];
}

/** @param {Host} host */
const tile = (host) => html("i", { class: health(host), title: `${host.name}: ${host.phase}`, "data-find": host.name });

/** @type {(host: Host, scale: Scale, open: boolean) => Element} */
function row(host, scale, open) {
  const state = health(host);
  return html(
    "li",
    { id: `host-${host.name}`, class: `host ${state}` },
    html(
      "div",
      { class: "row", "data-host": host.name },
      html("h3", "", html("button", { "aria-expanded": open }, host.name)),
      html("p", "phase", html("span", `pill ${state}`, host.phase), html("small", "", host.role)),
      lane(host, scale),
      html("p", "doing", ...doing(host, scale.now)),
    ),
    host.error ? note("blocked", host.error, retryAdvice(host)) : host.diagnosis && note("stuck", host.diagnosis),
    open && details(host),
  );
}

/** @param {Host} host */
function retryAdvice({ name, error }) {
  if (error.includes("metalstrap retry")) return undefined;
  return html("p", "", "Put it right, then run ", html("code", "", `metalstrap retry ${name}`));
}

/** @type {(host: Host, now: number) => Element[]} */
function doing(host, now) {
  const last = host.timeline?.at(-1);
  const age = duration(now - lastChange(host));
  const waits = host.waitingFor && host.phase !== "blocked";
  let text = last ? label(last) : "";
  if (host.phase === "blocked") text = last ? `Stopped after: ${text}` : "Stopped before its first milestone";
  else if (host.waitingFor) text = `Waiting for ${host.waitingFor}`;
  return [html("span", { title: text }, text), html("small", "", waits ? age : `${age} ago`)];
}
