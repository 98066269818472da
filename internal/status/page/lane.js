// The time axis, and each host's lane on it.

import { html, svg } from "./dom.js";
import { clock, duration } from "./format.js";
import { health, isUnderWay, label, lastChange, stretchAfter, stretches } from "./model.js";

/** @import {Host, Status} from "./model.js" */
/** @typedef {{start: number, step: number, steps: number, now: number}} Scale Times are in milliseconds. */

const tickSeconds = [2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];

/** @param {Host} host */
const firstChange = (host) => Math.min(Date.parse(host.since), Date.parse(host.timeline?.[0]?.at ?? host.since));

/**
 * A host that waits for a person or for others doesn't stretch the axis.
 * @type {(host: Host, now: number) => number}
 */
const laneEnd = (host, now) => (isUnderWay(host) ? now : lastChange(host));

/**
 * Fits all lanes, in whole ticks, so that the picture seldom shifts.
 * @param {Status} status
 * @param {number} mostTicks
 * @returns {Scale}
 */
export function scaleFor(status, mostTicks) {
  const now = Date.parse(status.now);
  const start = Math.min(now, ...status.hosts.map(firstChange));
  const span = Math.max(start + 1, ...status.hosts.map((host) => laneEnd(host, now))) - start;
  const least = span / mostTicks / 1000;
  const step = 1000 * (tickSeconds.find((seconds) => seconds >= least) ?? Math.ceil(least / 86400) * 86400);
  return { start, step, steps: Math.ceil(span / step), now };
}

/** @type {(scale: Scale, length: number) => string} */
const share = (scale, length) => `${((100 * Math.max(0, length)) / (scale.step * scale.steps)).toFixed(2)}%`;

/** @type {(scale: Scale, time: number) => string} */
const place = (scale, time) => share(scale, time - scale.start);

/** @param {Scale} scale */
const ticks = (scale) => Array.from({ length: scale.steps + 1 }, (_, i) => i * scale.step);

/** @param {Scale} scale */
export function axis(scale) {
  const labels = ticks(scale).map((offset, i) => {
    const anchor = i === 0 ? "start" : i === scale.steps ? "end" : "middle";
    return svg(
      "text",
      { x: share(scale, offset), y: 14, "text-anchor": anchor },
      i ? duration(offset) : clock(scale.start),
    );
  });
  return svg("svg", "", ...labels);
}

export const legend = () =>
  html(
    "ul",
    { class: "legend", "aria-label": "Legend" },
    ...Object.entries(stretches).map(([stretch, name]) => html("li", stretch, name)),
    html("li", "silence", "Since the last milestone"),
  );

/**
 * @param {Host} host
 * @param {Scale} scale
 */
export function lane(host, scale) {
  const timeline = host.timeline ?? [];
  /** @type {(kind: string, from: number, to: number) => Element} */
  const bar = (kind, from, to) =>
    svg("rect", { class: kind, x: place(scale, from), width: share(scale, to - from), y: 7, height: 10 });
  const bars = [];
  let [stretch, from] = ["bmc", firstChange(host)];
  for (const event of timeline) {
    bars.push(bar(stretch, from, Date.parse(event.at)));
    [stretch, from] = [stretchAfter(event), Date.parse(event.at)];
  }
  const end = place(scale, laneEnd(host, scale.now));
  const state = health(host);
  const open = isUnderWay(host) || state === "blocked";
  const tone = state === "blocked" || state === "stuck" ? state : stretch;
  return svg(
    "svg",
    { class: "lane", role: "img", "aria-label": timeline.map(label).join(", ") || "No milestone yet" },
    ...ticks(scale).map((offset) =>
      svg("line", { class: "grid", x1: share(scale, offset), x2: share(scale, offset), y2: 24 }),
    ),
    ...bars,
    open && svg("line", { class: `silence ${tone}`, x1: place(scale, from), x2: end, y1: 12, y2: 12 }),
    ...timeline.map((event) =>
      svg(
        "circle",
        { class: stretchAfter(event), cx: place(scale, Date.parse(event.at)), cy: 12, r: 4 },
        svg("title", "", `${label(event)} at ${clock(event.at)}`),
      ),
    ),
    open && svg("line", { class: `tip ${tone}`, x1: end, x2: end, y1: 4, y2: 20 }),
  );
}
