// The daemon's status, and what follows from it.

/**
 * @typedef {object} Status
 * @property {string} cluster
 * @property {string} phase
 * @property {string} now The daemon's clock, by which all ages go.
 * @property {string} since
 * @property {string} waitingFor
 * @property {string} [waitingSince]
 * @property {string} [diagnosis]
 * @property {string} [error]
 * @property {string} [trouble] The error or the diagnosis, in a few words.
 * @property {string} [recordsToApply]
 * @property {boolean} letGo
 * @property {Download[]} images
 * @property {Host[]} hosts
 * @property {number} workers
 * @property {string[]} [withheld]
 * @property {Finding[]} [warnings]
 * @property {Step[]} next
 */

/**
 * @typedef {object} Host
 * @property {string} name
 * @property {string} role
 * @property {string} bootMACAddress
 * @property {string} phase
 * @property {string} since
 * @property {string} waitingFor
 * @property {string} [waitingSince]
 * @property {number} attempt
 * @property {number} attempts
 * @property {string} [nextTry]
 * @property {string} error
 * @property {string} [diagnosis]
 * @property {string} [lastFailure]
 * @property {string} [bootProgress]
 * @property {Finding[]} [findings]
 * @property {DiskChoice[]} [diskChoices]
 * @property {Step[]} [next]
 * @property {Survey} [survey]
 * @property {HostEvent[]} [timeline]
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

/**
 * @typedef {object} Survey What the BMC says of the server.
 * @property {{manufacturer: string, model: string, serialNumber: string, sku?: string}} system
 * @property {boolean} poweredOn
 * @property {boolean} [powerUnknown]
 * @property {string} [health]
 * @property {{model?: string, firmware?: string}} bmc
 * @property {{mac: string, link?: string}[]} [nics]
 * @property {{name?: string, sizeBytes: number, model?: string, serialNumber?: string, wwn?: string}[]} [drives]
 */

/**
 * @typedef {object} Disk
 * @property {string} name
 * @property {number} sizeBytes
 * @property {boolean} rotational
 * @property {boolean} [removable]
 * @property {string} [model]
 * @property {string} [serialNumber]
 * @property {string} [wwn]
 * @property {string[]} [holds]
 */

/**
 * @typedef {object} NIC
 * @property {string} name
 * @property {string} mac
 * @property {boolean} hasCarrier
 * @property {string} [ipv4]
 * @property {string} [ipv6]
 * @property {string} [pciAddress]
 * @property {number} [speedMbps]
 */

/** @typedef {Disk & {hint: string}} DiskChoice */
/** @typedef {{name: string, bytes: number, totalBytes: number}} Download */
/** @typedef {{severity: string, message: string, host?: string}} Finding */
/** @typedef {{milestone: string, at: string, bytes?: number, boots?: number, detail?: string}} HostEvent */
/** @typedef {{advice: string, command: string}} Step */
/** @typedef {"blocked" | "stuck" | "left" | "working" | "installed"} Health */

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

/** @param {HostEvent} event */
export const label = (event) => milestones[event.milestone]?.[0] ?? event.milestone;

/** @param {HostEvent} event */
export const stretchAfter = (event) => milestones[event.milestone]?.[1] ?? "bmc";

/** @param {Host} host */
export const isInstalled = (host) => host.phase === "deployed" || host.phase === "handed-off";

/** @param {Host} host */
export const isWorker = (host) => host.role === "worker";

/** @param {Host} host */
export const hasJoined = (host) => (host.timeline ?? []).some((event) => event.milestone === "node-joined");

/** @param {Host} host */
export const warnings = (host) => (host.findings ?? []).filter((finding) => finding.severity === "warning");

/**
 * @param {Host} host
 * @returns {Health}
 */
export function health(host) {
  if (host.phase === "blocked" || host.phase === "left") return host.phase;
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
  Math.max(Date.parse(host.since), ...(host.timeline ?? []).map((event) => Date.parse(event.at)));

/**
 * Whether the host's next milestone is up to the host itself.
 * @param {Host} host
 */
export const isUnderWay = (host) => host.waitingFor !== "" && !["blocked", "left", "deployed"].includes(host.phase);
