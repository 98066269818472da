// What opens under a host: its milestones and its hardware.

import { html } from "./dom.js";
import { clock, counted, duration, join, size } from "./format.js";
import { label, stretchAfter } from "./model.js";

/** @import {Child} from "./dom.js" */
/** @import {Host, Inventory, Passage} from "./model.js" */

/** @param {Host} host */
export function details(host) {
  const { inventory, timeline = [] } = host;
  const none = (/** @type {string} */ text) => html("p", "muted", text);
  const hardware = inventory
    ? [part("Server", server(inventory)), part("Disks", disks(host, inventory)), part("NICs", nics(host, inventory))]
    : [part("Hardware", none(`The agent has sent no inventory yet. The boot MAC is ${host.bootMACAddress}.`))];
  return html(
    "div",
    "details",
    part("Milestones", timeline.length > 0 ? milestones(timeline) : none("None yet.")),
    html("div", "", ...hardware),
  );
}

/** @type {(title: string, content: Element) => Element} */
const part = (title, content) => html("section", "", html("h4", "", title), content);

/** @param {Passage[]} timeline */
function milestones(timeline) {
  const items = timeline.map((passage, i) => {
    const { at, bytes = 0, boots = 0, detail } = passage;
    const before = timeline[i - 1];
    const facts = join(", ", bytes > 0 && size(bytes), boots > 1 && counted(boots, "boot"), detail);
    return html(
      "li",
      stretchAfter(passage),
      html("time", { datetime: at }, clock(at)),
      html("span", "", label(passage), facts && html("small", "", facts)),
      html("small", "", before && `+${duration(Date.parse(at) - Date.parse(before.at))}`),
    );
  });
  return html("ol", "milestones", ...items);
}

/** @param {Inventory} inventory */
function server({ system, cpu, firmware, ramMebibytes = 0 }) {
  const facts = [
    join(", ", join(" ", system.manufacturer, system.productName), system.serialNumber && `serial ${system.serialNumber}`),
    join(
      ", ",
      cpu.model,
      !!cpu.count && counted(cpu.count, "CPU"),
      ramMebibytes > 0 && `${size(ramMebibytes * 2 ** 20)} of memory`,
    ),
    firmware.version && join(" ", "Firmware", firmware.vendor, firmware.version),
  ];
  return html("p", "facts", join("\n", ...facts));
}

/** @type {(host: Host, inventory: Inventory) => Element} */
const disks = (host, inventory) =>
  table(
    ["Name", "Size", "Type", "Model", "Serial"],
    (inventory.disks ?? []).map((disk) => ({
      mark: disk.name === host.disk && "install disk",
      cells: [disk.name, size(disk.sizeBytes), disk.rotational ? "HDD" : "SSD", disk.model, disk.serialNumber ?? disk.wwn],
    })),
  );

/** @type {(host: Host, inventory: Inventory) => Element} */
const nics = (host, inventory) =>
  table(
    ["Name", "MAC", "Link", "Address", "Switch port"],
    (inventory.nics ?? []).map(({ name, mac, hasCarrier, speedMbps = 0, ipv4, ipv6, lldp = {} }) => ({
      mark: mac === host.bootMACAddress && "boot NIC",
      cells: [
        name,
        mac,
        hasCarrier ? join(", ", "up", speedMbps > 0 && `${speedMbps / 1000} Gb/s`) : "down",
        join(" ", ipv4, ipv6),
        join(" ", lldp.switchName ?? lldp.switchID, lldp.portID),
      ],
    })),
  );

/** @type {(headings: string[], rows: {mark: string | false, cells: Child[]}[]) => Element} */
function table(headings, rows) {
  const head = html("tr", "", ...headings.map((heading) => html("th", { scope: "col" }, heading)));
  const body = rows.map(({ mark, cells }) =>
    html(
      "tr",
      mark ? "marked" : "",
      ...cells.map((cell, i) => html("td", "", cell, i === 0 && mark && html("span", "pill", mark))),
    ),
  );
  return html("div", "scroll", html("table", "", html("thead", "", head), html("tbody", "", ...body)));
}
