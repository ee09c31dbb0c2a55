// A trace's verdict. It speaks of whose copy was used, never of who leaked it.

import { download, may } from "../api.js";
import { badge, bullets, h, hint, named, row } from "../dom.js";
import { few } from "../words.js";
import { assetVersion } from "./assets.js";
import { action } from "./forms.js";
import { personLink } from "./people.js";

export const VERDICTS = {
  attributed: { label: "Attributed", tone: "found" },
  inconclusive: {
    label: "Inconclusive",
    tone: "warn",
    headline: "Nobody can be named",
    about: "The evidence is too weak to say whose copy the leak was made from. Nobody is accused or cleared.",
  },
  unmarked: { label: "Unmarked", tone: "plain", headline: "The leak carries no mark" },
  unknown_asset: { label: "Unknown asset", tone: "plain", headline: "No asset was found in the leak" },
};
const RAISED_DIGITS = /[⁰¹²³⁴⁵⁶⁷⁸⁹]/;

export const verdictBadge = (verdict) => badge(VERDICTS[verdict].label, VERDICTS[verdict].tone);
export const leakName = ({ leak_names: [first], file_count: files }) =>
  first ? few([first], named, files) : "Unnamed file";
export const locator = (part) => h("q", named(part.locator));

export function verdictCard(trace) {
  const { tone, headline, about = trace.explanation } = VERDICTS[trace.verdict];
  const body = headline ? [h("h2", headline), h("p", about)] : attribution(trace);
  const title = headline ? "What could help" : "What this leaves open";
  const advice = trace.advice.length > 0 && [h("h3", title), bullets(trace.advice)];
  const how =
    trace.verdict === "unknown_asset" && hint("To name an asset, open it and press “Trace a leak of it”.");
  return h(`section.card.verdict.${tone}`, h("p", verdictBadge(trace.verdict)), body, advice, how);
}

function attribution(trace) {
  const { accused } = trace;
  return [
    h("h2.lead-in", `The leak was made from the ${accused.length > 1 ? "copies" : "copy"} issued to`),
    accused.map((each) =>
      h(
        "div.accused",
        h("p.name", personLink(each)),
        h("p", whichCopy(trace, each), " ", whichParts(trace, each)),
        h("p", "The chance of so close a match by coincidence is at most ", h("strong.odds", each.odds), "."),
        papers(trace, each),
      ),
    ),
    hint(
      "Other recipients are neither accused nor cleared.",
      accused.some(({ odds }) => RAISED_DIGITS.test(odds)) &&
        " A raised number counts zeros: 10²⁰ is a 1 with 20 zeros.",
    ),
  ];
}

function papers({ id }, { recipient_id: recipientId }) {
  const paper = (label, form) =>
    action(label, () => download(`/v1/traces/${id}/${form}`, { recipient_id: recipientId }));
  return row(
    may("distribute") &&
      h("a.button.small", { href: `#/recipients/${recipientId}` }, "What they got, and when"),
    paper("Their report (PDF)", "report"),
    paper("Their evidence (ZIP)", "evidence"),
    hint("These name nobody else."),
  );
}

function whichCopy({ assets }, { asset_id: id, pooled_copy_ids: pooled }) {
  return pooled.length
    ? `At least one of ${pooled.length} copies of theirs was used. The trace does not show which.`
    : ["It is a copy of ", assetVersion(assets.find((found) => found.asset_id === id)), "."];
}

function whichParts({ parts }, { parts: places, together }) {
  const lead = together
    ? "No part names them by itself. These parts do together, though not each need be from their copy: "
    : places.length > 1
      ? "Each of these parts names them by itself: "
      : "It was found in ";
  return [lead, few(places, (place) => locator(parts[place])), "."];
}
