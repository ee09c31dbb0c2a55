// Numbers and times as people say them.

import { h, named } from "./dom.js";

const MOST_LISTED = 3;

export const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
export const count = (value, one, many = `${one}s`) => `${number(value, 1)} ${value === 1 ? one : many}`;
export const percent = (share, digits = 0) => `${number(100 * share, digits)}%`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const twoDigits = (value) => String(value).padStart(2, "0");
export const clock = (seconds) => `${Math.floor(seconds / 60)}:${twoDigits(Math.floor(seconds % 60))}`;
export const size = (bytes) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${number(bytes / 1e6, 1)} MB`;

export const fileName = ({ file_name: name }) => (name ? named(name) : "Unnamed file");

/** The first few items, each as `shown` gives it, and how many more there are. */
export function few(items, shown, total = items.length) {
  const listed = items.slice(0, MOST_LISTED).map((item, place) => [place > 0 && ", ", shown(item)]);
  return [listed, total > listed.length && ` and ${number(total - listed.length)} more`];
}

export function when(time) {
  const local = new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return h("time", { datetime: time, title: time }, local.replace(/(?<=:\d\d)\s/, "\u00a0"));
}
