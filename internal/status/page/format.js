// Numbers for people.

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds} s`;
  if (minutes < 60) return join(" ", `${minutes} min`, seconds % 60 > 0 && `${seconds % 60} s`);
  return join(" ", `${Math.floor(minutes / 60)} h`, minutes % 60 > 0 && `${minutes % 60} min`);
}

/**
 * Rounds as the daemon's messages do, so that one disk never has two sizes.
 * @param {number} bytes
 */
export function size(bytes) {
  const power = Math.min(5, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const amount = bytes / 1024 ** power;
  const decimals = bytes >= 10 && amount < 9.95 ? 1 : 0;
  return `${amount.toFixed(decimals)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** @param {{rotational: boolean, removable?: boolean}} disk */
export function diskType({ rotational, removable }) {
  if (removable) return "USB";
  return rotational ? "HDD" : "SSD";
}

/** @param {string | number} time */
export const clock = (time) => new Date(time).toTimeString().slice(0, 8);

/** @type {(amount: number, noun: string) => string} */
export const counted = (amount, noun) => `${amount} ${noun}${amount === 1 ? "" : "s"}`;

/** @type {(separator: string, ...parts: (string | false | undefined)[]) => string} */
export const join = (separator, ...parts) => parts.filter(Boolean).join(separator);
