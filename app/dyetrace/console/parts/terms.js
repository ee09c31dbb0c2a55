// The terms of a link or a campaign: embargo, expiry, downloads and format.

import { number, twoDigits, when } from "../words.js";
import { field, fields, formatOptions, input, select } from "./forms.js";

const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone.replaceAll("_", " ");
const MINUTE_MS = 60_000;
const RIGHTS = [
  ["", "Play and download"],
  ["yes", "Only play"],
];
const SENT_AS = { not_before: withOffset, expires_at: withOffset, max_downloads: Number, format: String };

export function termFields(formats, terms = {}) {
  const values = asEntered(terms);
  const time = (name) =>
    input(name, { type: "datetime-local", value: values[name], max: "8999-12-31T23:59" });
  const playsOnly = terms.max_downloads === 0;
  const limit = input("max_downloads", {
    type: "number",
    min: 1,
    value: !playsOnly && values.max_downloads,
    disabled: playsOnly,
  });
  const rights = select("plays_only", RIGHTS, playsOnly ? "yes" : "");
  rights.onchange = () => (limit.disabled = Boolean(rights.value));
  return fields(
    field("Embargo until", time("not_before"), `Your time (${ZONE}). Empty: open at once`),
    field("Expires", time("expires_at"), "Empty: never"),
    field("Recipients may", rights, "A play can be captured, and still traces"),
    field("Download limit", limit, "For each file. Empty: no limit"),
    field("Format", formatSelect(formats, values.format), "Of downloads, for the assets that come in it"),
  );
}

/** Change which formats the fields offer. The choice stays, if it is still among them. */
export function offerFormats(terms, formats) {
  const control = terms.querySelector("[name=format]");
  const kept = formats.includes(control.value) ? control.value : "";
  control.replaceChildren(...formatSelect(formats).options);
  control.value = kept;
}

function formatSelect(formats, chosen) {
  const offered = new Set([...formats, chosen].filter(Boolean));
  return select("format", [["", "The master’s own"], ...formatOptions([...offered])], chosen);
}

/** Only the terms that the form changed, since a campaign's overwrite those of each of its links. */
export function changedTerms(data, terms = {}) {
  const entered = { ...Object.fromEntries(data), ...(data.get("plays_only") && { max_downloads: "0" }) };
  const changed = Object.entries(asEntered(terms)).filter(([name, value]) => entered[name] !== value);
  const sent = Object.fromEntries(
    changed.map(([name]) => [name, entered[name] ? SENT_AS[name](entered[name]) : null]),
  );
  const [start, end] = ["not_before", "expires_at"].map((name) => Date.parse({ ...terms, ...sent }[name]));
  if (sent.expires_at && end <= Date.now()) {
    throw new Error(
      "“Expires” is in the past, so no link would open. Choose a later time, or leave it empty.",
    );
  }
  if (end <= start)
    throw new Error("“Expires” must be later than “Embargo until”, or no link would ever open.");
  return sent;
}

export const termFacts = (terms) => ({
  Opens: terms.not_before ? when(terms.not_before) : "At once",
  Expires: terms.expires_at ? when(terms.expires_at) : "Never",
  Downloads: downloadsOf(terms),
  Format: terms.format?.toUpperCase() ?? "The master’s own",
});

function downloadsOf({ max_downloads: most }) {
  if (most === 0) return "None: play only";
  return most ? `${number(most)} of each file` : "No limit";
}

const asEntered = (terms) => ({
  not_before: terms.not_before ? asLocal(terms.not_before) : "",
  expires_at: terms.expires_at ? asLocal(terms.expires_at) : "",
  max_downloads: String(terms.max_downloads ?? ""),
  format: terms.format ?? "",
});

function asLocal(time) {
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 16);
}

// Use the UTC offset of the day entered, which may differ from today's because of summer time.
function withOffset(local) {
  const east = -new Date(local).getTimezoneOffset();
  const [hours, minutes] = [Math.floor(Math.abs(east) / 60), Math.abs(east) % 60].map(twoDigits);
  return `${asLocal(local)}:00${east < 0 ? "-" : "+"}${hours}:${minutes}`;
}
