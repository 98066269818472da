// The top of the page: the verdict, the six steps and the downloads.

import { html } from "./dom.js";
import { counted, join, note, size } from "./format.js";
import { count, isInstalled } from "./model.js";

/** @import {Download, Status} from "./model.js" */

const phases = ["starting", "fetching", "provisioning", "handing-off", "done"];

/** @param {Status} status */
export const verdict = (status) =>
  `${status.hosts.filter(isInstalled).length} of ${counted(status.hosts.length, "host")} installed`;

/** @param {Status} status */
export function summary(status) {
  const [blocked, stuck] = [count(status.hosts, "blocked"), count(status.hosts, "stuck")];
  const downloads = status.phase === "fetching" ? status.images : [];
  return [
    html("h1", "", status.cluster),
    html(
      "p",
      { class: "verdict", role: "status" },
      html("span", "", verdict(status)),
      blocked > 0 && html("span", "pill blocked", `${blocked} blocked`),
      stuck > 0 && html("span", "pill stuck", `${stuck} may be stuck`),
      status.phase === "done" && html("span", "pill installed", "done"),
    ),
    html(
      "div",
      "card",
      html("ol", "steps", ...steps(status)),
      downloads.length > 0 && html("div", "downloads", ...downloads.map(download)),
      status.waitingFor && html("p", "awaited", `Waiting for ${status.waitingFor}`),
    ),
    status.error && note("blocked", status.error),
    status.diagnosis && note("stuck", status.diagnosis),
  ];
}

/** @param {Status} status */
function steps(status) {
  const at = phases.indexOf(status.phase);
  const { hosts, images, letGo } = status;
  const fetched = images.reduce((sum, image) => sum + image.bytes, 0);
  const handedOff = hosts.filter((host) => host.phase === "handed-off").length;
  const records = at === 4 && handedOff === 0 ? "Records are on disk" : `${handedOff} of ${hosts.length} in the cluster`;
  /** @type {[name: string, begun: boolean, done: boolean, caption: string][]} */
  const rows = [
    ["Check", true, at > 0, "Config and machine"],
    ["Fetch", at > 0, at > 1, fetched > 0 ? `${counted(images.length, "image")}, ${size(fetched)}` : "Live ISO and agent"],
    ["Serve", at > 1, at > 2 || (at === 2 && !status.waitingFor), "Boot images"],
    ["Provision", at > 1, at > 2, `${hosts.filter(isInstalled).length} of ${hosts.length} installed`],
    ["Let go", at > 2, letGo, letGo ? "Ironic has stopped" : "Stop Ironic and DHCP"],
    ["Hand off", letGo, at > 3, letGo ? records : "Records to the cluster"],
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
