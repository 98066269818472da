// The list of hosts.

import { details, surveyLine } from "./details.js";
import { byID, html, show, showByID } from "./dom.js";
import { counted, duration, join } from "./format.js";
import { axis, lane, legend, scaleFor } from "./lane.js";
import { count, health, isWorker, label, lastChange, warnings } from "./model.js";
import { remarkNotes, troubleNote } from "./notes.js";

/** @import {Child} from "./dom.js" */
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
  ["left", "Given up"],
];

/**
 * @param {Status} status
 * @param {Choices} choices
 */
export function showHosts(status, choices) {
  const many = status.hosts.length > fewHosts;
  const shown = (many ? troubleFirst(status.hosts) : status.hosts).filter((host) => matches(host, choices));
  const scale = scaleFor(status, innerWidth < 900 ? 4 : 8);
  byID("hosts").hidden = false;
  byID("hosts").classList.toggle("many", many);
  byID("no-match").hidden = shown.length > 0;
  show(byID("filters"), ...filters(status.hosts, choices.filter));
  show(byID("mosaic"), ...(many ? status.hosts.map(tile) : []));
  show(byID("axis"), axis(scale));
  showByID(
    byID("lanes"),
    shown.map((host) => row(host, scale, { open: choices.open.has(host.name), tight: many })),
  );
  show(
    byID("footer"),
    legend(),
    status.workers > 0 && html("p", "", `${counted(status.workers, "worker")} left to the cluster`),
  );
}

/** @param {Host[]} hosts */
function troubleFirst(hosts) {
  const controlPlaneFirst = hosts.toSorted((a, b) => Number(isWorker(a)) - Number(isWorker(b)));
  return groups.flatMap(([group]) => controlPlaneFirst.filter((host) => health(host) === group));
}

/**
 * Switches, BMCs and labels each part a MAC's digits in their own way.
 * @param {string} mac
 */
const digitsOf = (mac) => mac.toLowerCase().replaceAll(/[\s:.-]/g, "");

/** @type {(host: Host, choices: Choices) => boolean} */
function matches(host, { filter, search }) {
  if (filter !== "all" && filter !== health(host)) return false;
  const { name, bootMACAddress, inventory, survey } = host;
  const names = join(" ", name, inventory?.system.serialNumber, survey?.system.serialNumber, survey?.system.sku);
  const nics = [{ mac: bootMACAddress }, ...(inventory?.nics ?? []), ...(survey?.nics ?? [])];
  return (
    names.toLowerCase().includes(search.trim().toLowerCase()) ||
    nics.some(({ mac }) => digitsOf(mac).includes(digitsOf(search)))
  );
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
  const offered = groups.filter(([group]) => group !== "left" || count(hosts, group) > 0);
  return [
    button("all", "All", hosts.length),
    ...offered.map(([group, name]) => button(group, name, count(hosts, group))),
  ];
}

/** @param {Host} host */
const tile = (host) => html("i", { class: health(host), title: `${host.name}: ${host.phase}`, "data-find": host.name });

/** @type {(host: Host, scale: Scale, look: {open: boolean, tight: boolean}) => Element} */
function row(host, scale, { open, tight }) {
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
      !tight && !host.inventory && host.survey && html("p", "about muted", surveyLine(host.survey)),
    ),
    html("div", "notes", troubleNote(host, scale.now), ...(open || !tight ? remarkNotes(host) : [])),
    open && details(host),
  );
}

/** @type {(host: Host, now: number) => Child[]} */
function doing(host, now) {
  const last = host.timeline?.at(-1);
  const stopped = health(host) === "blocked" || health(host) === "left";
  let text = last ? label(last) : "";
  let age = `${duration(now - lastChange(host))} ago`;
  if (stopped) {
    text = last ? `Stopped after: ${text}` : "Stopped before its first milestone";
  } else if (host.waitingFor) {
    text = join(" · ", `Waiting for ${host.waitingFor}`, host.bootProgress && `Firmware: ${host.bootProgress}`);
    age = duration(now - (host.waitingSince ? Date.parse(host.waitingSince) : lastChange(host)));
  }
  const warned = warnings(host).length;
  return [
    html("span", { title: text }, text),
    html("small", "", age),
    host.attempt > 1 && html("b", "pill past", `attempt ${host.attempt} of ${host.attempts}`),
    warned > 0 && html("b", "pill stuck", counted(warned, "warning")),
  ];
}
