// The top of the page: the verdict, the six steps and the downloads.

import { html } from "./dom.js";
import { counted, duration, join, size } from "./format.js";
import { count, hasJoined, isInstalled, isWorker } from "./model.js";
import { note } from "./notes.js";

/** @import {Download, Host, Status} from "./model.js" */

const phases = ["starting", "fetching", "provisioning", "handing-off", "done"];

/** @param {Host[]} hosts */
const installed = (hosts) => `${hosts.filter(isInstalled).length} of ${counted(hosts.length, "host")} installed`;

/**
 * The tab's title, which is all that shows of a page in the background.
 * @param {Status} status
 */
export function title({ hosts, trouble, cluster }) {
  const troubled = count(hosts, "blocked") + count(hosts, "stuck") + (trouble ? 1 : 0);
  return join(" ", troubled > 0 && `(${troubled}!)`, join(" · ", trouble, installed(hosts), cluster));
}

/** @param {Status} status */
export function summary(status) {
  const downloads = status.phase === "fetching" ? status.images : [];
  const waited = status.waitingSince && duration(Date.parse(status.now) - Date.parse(status.waitingSince));
  return [
    html("h1", "", status.cluster),
    html("p", { class: "verdict", role: "status" }, ...verdict(status)),
    html(
      "div",
      "card",
      html("ol", "steps", ...steps(status)),
      downloads.length > 0 && html("div", "downloads", ...downloads.map(download)),
      status.waitingFor && html("p", "awaited", `Waiting for ${status.waitingFor} `, html("small", "", waited)),
    ),
    status.error && note("blocked", status.error),
    status.diagnosis && note("stuck", status.diagnosis),
    ...warningNotes(status),
  ];
}

/**
 * One fault of the site can hit hundreds of spares, so past the first few they are only named.
 * @param {Status} status
 */
function warningNotes({ warnings = [] }) {
  const few = 3;
  const others = warnings.slice(few).map(({ host }) => host);
  return [
    ...warnings.slice(0, few).map(({ host, message }) => note("stuck", join(": ", "Warning", host, message))),
    others.length > 0 && note("stuck", `${counted(others.length, "more warning")}: ${others.join(", ")}`),
  ];
}

/** @param {Status} status */
function verdict({ hosts, phase, error, trouble, recordsToApply, withheld = [] }) {
  const [blocked, stuck] = [count(hosts, "blocked"), count(hosts, "stuck")];
  const controlPlane = hosts.filter((host) => !isWorker(host));
  const ofControlPlane = `control plane: ${controlPlane.filter(isInstalled).length} of ${controlPlane.length}`;
  /** @type {(tone: string, text: string) => Element} */
  const pill = (tone, text) => html("span", `pill ${tone}`, text);
  return [
    html("span", "", installed(hosts)),
    hosts.some(isWorker) && html("small", "", ofControlPlane),
    blocked > 0 && pill("blocked", `${blocked} blocked`),
    stuck > 0 && pill("stuck", `${stuck} may be stuck`),
    withheld.length > 0 && pill("stuck", `${withheld.length} withheld from the cluster`),
    trouble && pill(error ? "blocked" : "stuck", trouble),
    phase === "done" && (recordsToApply ? pill("stuck", "records to apply") : pill("installed", "done")),
  ];
}

/** @param {Status} status */
function handOffCaption({ hosts, letGo, recordsToApply }) {
  if (!letGo) return "Records to the cluster";
  if (recordsToApply) return "Apply the records yourself";
  const ours = hosts.filter(isInstalled);
  const handedOff = ours.filter((host) => host.phase === "handed-off").length;
  if (handedOff < ours.length) return `${handedOff} of ${counted(ours.length, "record")} applied`;
  return `${ours.filter(hasJoined).length} of ${counted(ours.length, "Node")} joined`;
}

/** @param {Status} status */
function steps(status) {
  const at = phases.indexOf(status.phase);
  const { hosts, images, letGo } = status;
  const fetched = images.reduce((sum, image) => sum + image.bytes, 0);
  /** @type {[name: string, begun: boolean, done: boolean, caption: string][]} */
  const rows = [
    ["Check", true, at > 0, "Config and machine"],
    [
      "Fetch",
      at > 0,
      at > 1,
      fetched > 0 ? `${counted(images.length, "image")}, ${size(fetched)}` : "Live ISO and agent",
    ],
    ["Serve", at > 1, at > 2 || (at === 2 && !status.waitingFor), "Boot images"],
    ["Provision", at > 1, at > 2, `${hosts.filter(isInstalled).length} of ${hosts.length} installed`],
    ["Stop Ironic", at > 2, letGo, letGo ? "Ironic has stopped" : "And DHCP"],
    ["Hand off", letGo, at > 3 && !status.recordsToApply, handOffCaption(status)],
  ];
  return rows.map(([name, begun, done, caption], i) => {
    const state = done ? "done" : begun ? "current" : "later";
    return html(
      "li",
      { class: state, "aria-current": state === "current" ? "step" : "" },
      html("span", { class: "marker", role: "img", "aria-label": state }, done ? "✓" : String(i + 1)),
      html("strong", "", name),
      html("small", "", caption),
    );
  });
}

/** @param {Download} image */
function download({ name, bytes, totalBytes }) {
  const known = totalBytes > 0;
  return html(
    "label",
    "",
    html("span", "", name),
    html("progress", known ? { value: bytes, max: totalBytes } : {}),
    html("small", "", join(" of ", size(bytes), known && size(totalBytes))),
  );
}
