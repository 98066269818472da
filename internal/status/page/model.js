// The daemon's status, and what follows from it.

/**
 * @typedef {object} Status
 * @property {string} cluster
 * @property {string} phase
 * @property {string} now The daemon's clock, by which all ages go.
 * @property {string} since
 * @property {string} waitingFor
 * @property {string} [diagnosis]
 * @property {string} [error]
 * @property {boolean} letGo
 * @property {Download[]} images
 * @property {Host[]} hosts
 * @property {number} workers
 */

/**
 * @typedef {object} Host
 * @property {string} name
 * @property {string} role
 * @property {string} bootMACAddress
 * @property {string} phase
 * @property {string} since
 * @property {string} waitingFor
 * @property {string} error
 * @property {string} [diagnosis]
 * @property {Passage[]} [timeline]
 * @property {Inventory} [inventory]
 * @property {string} [disk]
 */

/**
 * @typedef {object} Inventory
 * @property {{manufacturer?: string, productName?: string, serialNumber?: string}} system
 * @property {{vendor?: string, version?: string}} firmware
 * @property {{model?: string, count?: number}} cpu
 * @property {number} [ramMebibytes]
 * @property {Disk[] | null} disks
 * @property {NIC[] | null} nics
 */

/** @typedef {{name: string, bytes: number, totalBytes: number}} Download */
/** @typedef {{milestone: string, at: string, bytes?: number, boots?: number, detail?: string}} Passage */
/** @typedef {{name: string, sizeBytes: number, rotational: boolean, model?: string, serialNumber?: string, wwn?: string}} Disk */
/** @typedef {{switchName?: string, switchID?: string, portID?: string}} LLDP */
/** @typedef {{name: string, mac: string, ipv4?: string, ipv6?: string, speedMbps?: number, hasCarrier: boolean, lldp?: LLDP}} NIC */
/** @typedef {"blocked" | "stuck" | "working" | "installed"} Health */

/** The stretches of a lane, in order, with their names. */
export const stretches = { bmc: "BMC", boot: "Boot", inspect: "Inspect", install: "Install", join: "Join the cluster" };

/**
 * Each milestone's name, and the stretch that follows it.
 * @type {Record<string, [string, keyof typeof stretches]>}
 */
const milestones = {
  "bmc-verified": ["BMC verified", "bmc"],
  "media-attached": ["Media attached", "bmc"],
  "powered-on": ["Powered on", "boot"],
  "dhcp-lease": ["DHCP lease", "boot"],
  "boot-script": ["Boot script fetched", "boot"],
  "image-read": ["Boot image read", "boot"],
  "root-fetched": ["Root fetched", "boot"],
  "agent-image-pulled": ["Agent image pulled", "boot"],
  "agent-called": ["Agent called", "inspect"],
  inventory: ["Inventory taken", "inspect"],
  "disk-chosen": ["Disk chosen", "inspect"],
  "install-started": ["Install started", "install"],
  "install-finished": ["Install finished", "install"],
  rebooted: ["Rebooted", "join"],
  "handed-off": ["Handed off", "join"],
  "node-joined": ["Node joined", "join"],
};

/** @param {Passage} passage */
export const label = (passage) => milestones[passage.milestone]?.[0] ?? passage.milestone;

/** @param {Passage} passage */
export const stretchAfter = (passage) => milestones[passage.milestone]?.[1] ?? "bmc";

/** @param {Host} host */
export const isInstalled = (host) => host.phase === "deployed" || host.phase === "handed-off";

/**
 * @param {Host} host
 * @returns {Health}
 */
export function health(host) {
  if (host.phase === "blocked") return "blocked";
  if (host.diagnosis) return "stuck";
  return isInstalled(host) ? "installed" : "working";
}

/**
 * @param {Host[]} hosts
 * @param {Health} wanted
 */
export const count = (hosts, wanted) => hosts.filter((host) => health(host) === wanted).length;

/**
 * When the host last passed a milestone or changed its phase.
 * @param {Host} host
 */
export const lastChange = (host) =>
  Math.max(Date.parse(host.since), ...(host.timeline ?? []).map((passage) => Date.parse(passage.at)));

/**
 * Whether the host's next milestone is up to the host itself.
 * @param {Host} host
 */
export const isUnderWay = (host) => host.waitingFor !== "" && host.phase !== "blocked" && host.phase !== "deployed";
