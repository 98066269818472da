// What opens under a host: its milestones and its hardware.

import { html } from "./dom.js";
import { clock, counted, diskType, duration, join, size } from "./format.js";
import { label, stretchAfter } from "./model.js";

/** @import {Child} from "./dom.js" */
/** @import {Host, Inventory, HostEvent, Survey} from "./model.js" */

/** @param {Host} host */
export function details(host) {
  const { timeline = [] } = host;
  return html(
    "div",
    "details",
    part("Milestones", timeline.length > 0 ? milestones(timeline) : html("p", "muted", "None yet.")),
    html("div", "", ...hardware(host)),
  );
}

/**
 * The agent's inventory, and until there is one, what the BMC says.
 * @param {Host} host
 */
function hardware(host) {
  const { inventory, survey, bootMACAddress } = host;
  if (inventory) {
    return [
      part("Server", server(inventory)),
      part("Disks", disks(host, inventory)),
      part("NICs", nics(host, inventory)),
    ];
  }
  if (survey) return surveyed(host, survey);
  const text = join(
    " ",
    "The agent has sent no inventory yet.",
    bootMACAddress && `The boot MAC is ${bootMACAddress}.`,
  );
  return [part("Hardware", html("p", "muted", text))];
}

/**
 * Some makers start the model's name with their own.
 * @type {(maker?: string, model?: string) => string}
 */
const make = (maker = "", model = "") => (model.startsWith(`${maker} `) ? model : join(" ", maker, model));

/** @param {Survey} survey */
export const surveyLine = ({ system, poweredOn, powerUnknown, health }) =>
  join(
    ", ",
    make(system.manufacturer, system.model),
    system.serialNumber && `serial ${system.serialNumber}`,
    !powerUnknown && `found ${poweredOn ? "on" : "off"}`,
    health && `health ${health}`,
  );

/** @type {(host: Host, survey: Survey) => Child[]} */
function surveyed(host, survey) {
  const bmc = join(" ", survey.bmc.model, survey.bmc.firmware);
  const drives = (survey.drives ?? []).map(({ name, sizeBytes, model, serialNumber, wwn }) => ({
    cells: [name, size(sizeBytes), model, serialNumber, wwn],
  }));
  const ports = (survey.nics ?? []).map(({ mac, link }) => ({
    mark: mac === host.bootMACAddress && "boot NIC",
    cells: [mac, link ?? "unknown"],
  }));
  return [
    part("Server, as its BMC reports it", html("p", "facts", join("\n", surveyLine(survey), bmc && `BMC: ${bmc}`))),
    drives.length > 0 && part("Drives", table(["Name", "Size", "Model", "Serial", "WWN"], drives)),
    ports.length > 0 && part("NICs", table(["MAC", "Link"], ports)),
  ];
}

/** @type {(title: string, content: Element) => Element} */
const part = (title, content) => html("section", "", html("h4", "", title), content);

/** @param {HostEvent[]} timeline */
function milestones(timeline) {
  const items = timeline.map((event, i) => {
    const { at, bytes = 0, boots = 0, detail } = event;
    const before = timeline[i - 1];
    const facts = join(", ", bytes > 0 && size(bytes), boots > 1 && counted(boots, "boot"), detail);
    return html(
      "li",
      stretchAfter(event),
      html("time", { datetime: at }, clock(at)),
      html("span", "", label(event), facts && html("small", "", facts)),
      html("small", "", before && `+${duration(Date.parse(at) - Date.parse(before.at))}`),
    );
  });
  return html("ol", "milestones", ...items);
}

/** @param {Inventory} inventory */
function server({ system, cpu, firmware, ramMebibytes = 0 }) {
  const facts = [
    join(", ", make(system.manufacturer, system.productName), system.serialNumber && `serial ${system.serialNumber}`),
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
    ["Name", "Size", "Type", "Model", "Serial", "WWN", "Holds"],
    (inventory.disks ?? []).map((disk) => ({
      mark: disk.name === host.disk && "install disk",
      cells: [
        disk.name,
        size(disk.sizeBytes),
        diskType(disk),
        disk.model,
        disk.serialNumber,
        disk.wwn,
        disk.holds?.join(", "),
      ],
    })),
  );

/** @type {(host: Host, inventory: Inventory) => Element} */
function nics(host, inventory) {
  // A VLAN or a bond has the MAC of its port, but no PCI address.
  const withBootMAC = (inventory.nics ?? []).filter((nic) => nic.mac === host.bootMACAddress);
  const bootNIC = withBootMAC.find((nic) => nic.pciAddress) ?? withBootMAC.find((nic) => !/\.|^bond/.test(nic.name));
  return table(
    ["Name", "MAC", "Link", "Address"],
    (inventory.nics ?? []).map(({ name, mac, hasCarrier, speedMbps = 0, ipv4, ipv6 }) => ({
      mark: name === bootNIC?.name && "boot NIC",
      cells: [
        name,
        mac,
        hasCarrier ? join(", ", "up", speedMbps > 0 && `${speedMbps / 1000} Gb/s`) : "down",
        join(" ", ipv4, ipv6),
      ],
    })),
  );
}

/** @type {(headings: string[], rows: {mark?: string | false, cells: Child[]}[]) => Element} */
function table(headings, rows) {
  const head = html("tr", "", ...headings.map((heading) => html("th", { scope: "col" }, heading)));
  const body = rows.map(({ mark, cells }) =>
    html(
      "tr",
      mark ? "marked" : "",
      ...cells.map((cell, i) =>
        html("td", { "data-heading": headings[i] ?? "" }, cell, i === 0 && mark && html("span", "pill", mark)),
      ),
    ),
  );
  return html("div", "scroll", html("table", "", html("thead", "", head), html("tbody", "", ...body)));
}
