// Numbers and times as people say them.

import { h } from "./dom.js";

const LARGEST_NAMED_POWER = 14; // hundreds of trillions
const MOST_LISTED = 3;
const ROUNDING = 1e-9; // so that 1e-6 is one in a million, and not one in 900,000

export const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
export const count = (value, one, many = `${one}s`) => `${number(value, 1)} ${value === 1 ? one : many}`;
export const percent = (share, digits = 0) => `${number(100 * share, digits)}%`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const twoDigits = (value) => String(value).padStart(2, "0");
export const clock = (seconds) => `${Math.floor(seconds / 60)}:${twoDigits(Math.floor(seconds % 60))}`;
export const size = (bytes) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${number(bytes / 1e6, 1)} MB`;

/** The first few items, each as `shown` gives it, and how many more there are. */
export function few(items, shown, total = items.length) {
  const listed = items.slice(0, MOST_LISTED).map((item, place) => [place > 0 && ", ", shown(item)]);
  return [listed, total > listed.length && ` and ${number(total - listed.length)} more`];
}

export function when(time) {
  const local = new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return h("time", { datetime: time, title: time }, local.replace(/(?<=:\d\d)\s/, "\u00a0"));
}

/** A bound as "1 in 2 million". It is rounded so as never to claim more than the bound does. */
export function odds(bound) {
  const power = Math.floor(-Math.log10(bound) + ROUNDING);
  if (power > LARGEST_NAMED_POWER) {
    return h("span.odds", "1 in 10", h("span.unseen", " to the power of "), h("sup", power));
  }
  const cases = Math.floor(1 / bound / 10 ** power + ROUNDING) * 10 ** power;
  const notation = cases < 1e6 ? "standard" : "compact";
  return h("span.odds", `1 in ${cases.toLocaleString("en", { notation, compactDisplay: "long" })}`);
}
