// Who played and downloaded what, when and from where.

import { h, link, named, without } from "../dom.js";
import { when } from "../words.js";
import { choice, fromApi, listing, search, upTo } from "./listing.js";
import { personLink } from "./people.js";

const KINDS = { play: "Played", download: "Downloaded", view: "Was shown", confirm: "Confirmed the notice" };
// The first that matches counts: Edge also says Chrome, and Chrome also says Safari.
const BROWSERS = {
  Edge: /Edg/,
  Opera: /OPR/,
  Firefox: /Firefox|FxiOS/,
  Chrome: /Chrome|CriOS/,
  Safari: /Safari/,
};
const DEVICES = {
  iPhone: /iPhone/,
  iPad: /iPad/,
  Android: /Android/,
  Windows: /Windows/,
  Mac: /Macintosh/,
  Linux: /Linux/,
};
const LONGEST_BROWSER = 30;

/** `filter` is the API's. `hidden` are the columns that the page makes needless. */
export const activityList = (filter, { hidden = [], searchBy, rows }) =>
  listing({
    name: "activity",
    load: fromApi("/v1/activity", filter),
    columns: without(hidden, {
      Recipient: personLink,
      What: deed,
      When: (record) => when(record.created_at),
      From: origin,
    }),
    filters: [
      searchBy && search(searchBy),
      choice("kind", "Kind of activity", [["", "All activity"], ...Object.entries(KINDS)]),
      upTo(),
    ],
    empty: "Nothing has been played or downloaded yet.",
    rows,
  });

function deed({
  kind,
  link_id: byLink,
  copy_id: copy,
  asset_title: title,
  format,
  in_zip: inZip,
  is_repeat: isRepeat,
}) {
  const how = [format?.toUpperCase(), inZip && "in a ZIP", isRepeat && "continued"].filter(Boolean);
  return [
    byLink ? KINDS[kind] : "An API key fetched", // which the recipient did not do
    copy && [" ", title ? link(`/copies/${copy}`, named(title)) : "a file"],
    kind === "download" && how.length > 0 && h("span.hint", ` ${how.join(", ")}`),
  ];
}

const origin = ({ link_id: byLink, key_name: key, address, browser }) => [
  byLink ? !address && h("span.hint", "Their link") : ["The key ", h("q", named(key ?? ""))],
  address && h("code", address),
  browser && h("div.hint", { title: browser }, named(browserName(browser))),
];

function browserName(agent) {
  const first = (patterns) => Object.keys(patterns).find((name) => patterns[name].test(agent));
  return [first(BROWSERS) ?? agent.slice(0, LONGEST_BROWSER), first(DEVICES)].filter(Boolean).join(" on ");
}
