// Asking the daemon for its status, again and again.

/** @import {Status} from "./model.js" */

const silent = "The daemon doesn't answer: it has stopped, or can't be reached.";

/** The daemon holds a request for the next status for 1.5 s. A slow reply is still taken, once it comes. */
const lateMilliseconds = 4000;
const lostMilliseconds = 30_000;

/**
 * @param {string} path
 * @returns {Promise<Status | string>} The status, or what went wrong.
 */
async function ask(path) {
  try {
    // The origin leaves out a password in the page's address, which fetch would refuse.
    const url = new URL(path, location.origin + location.pathname);
    const reply = await fetch(url, { signal: AbortSignal.timeout(lostMilliseconds) });
    if (reply.status === 401) return "The daemon refuses the token: reload the page to enter it again.";
    const status = reply.ok && (await reply.json().catch(() => undefined));
    if (Array.isArray(status?.hosts)) return status;
    return `The daemon doesn't answer: something else does, with HTTP status ${reply.status}.`;
  } catch {
    return silent;
  }
}

/**
 * Keeps a request under way at all times, so that the last status of a daemon that ends isn't missed.
 * @param {(news: Status | string) => void} tell Takes each status, or what went wrong.
 * @param {string} [path]
 */
export async function follow(tell, path = "status") {
  const late = setTimeout(tell, lateMilliseconds, silent);
  const news = await ask(path);
  clearTimeout(late);
  if (typeof news === "string") setTimeout(follow, 1000, tell);
  else follow(tell, "next/status");
  tell(news);
}
