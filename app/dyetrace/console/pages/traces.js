// Sending a leak, and the list of traces.

import { get } from "../api.js";
import { card, folded, h, heading, hint, link, named, notice } from "../dom.js";
import { titleOf } from "../parts/assets.js";
import { clear, dropZone, field, fields, form, select } from "../parts/forms.js";
import { statusBadge, submit, tray } from "../parts/jobs.js";
import { fromApi, listing } from "../parts/listing.js";
import { VERDICTS, verdictBadge } from "../parts/verdict.js";
import { odds, when } from "../words.js";

const BOUNDS = [1e-6, 1e-9, 1e-12]; // the API's default first
const MOST_NAMED = 3;

export async function tracesPage({ query }) {
  const asset = query.get("asset") && (await get(`/v1/assets/${encodeURIComponent(query.get("asset"))}`));
  const options = Object.entries(VERDICTS).map(([verdict, { label }]) => [verdict, label]);
  const verdicts = select("verdict", [["", "Any verdict"], ...options]);
  verdicts.ariaLabel = "Verdict";
  const list = listing({
    load: fromApi("/v1/traces", { asset_id: asset?.id }),
    columns: {
      Traced: (trace) => link(`/traces/${trace.id}`, when(trace.created_at)),
      Verdict: (trace) => (trace.verdict ? verdictBadge(trace.verdict) : statusBadge(trace)),
      Asset: (trace) => few(trace.assets.map(titleOf)),
      "Copy issued to": (trace) => few(trace.accused.map(({ recipient }) => named(recipient))),
    },
    filters: [verdicts],
    empty: "No leak has been traced yet.",
  });
  const only = asset && [
    "Only ",
    h("strong", titleOf(asset)),
    " is looked for. ",
    link("/traces", "Search all assets"),
  ];
  return [
    heading("Traces", { about: "Find out whose copy a leak was made from." }),
    card("Trace a leak", only && notice("plain", only), leakForm(asset), tray("traces", list)),
    card("Earlier traces", list),
  ];
}

function few(names) {
  const more = names.length - MOST_NAMED;
  return [
    names.slice(0, MOST_NAMED).map((name, place) => [place > 0 && ", ", name]),
    more > 0 && ` and ${more} more`,
  ];
}

function leakForm(asset) {
  const trace = (data, element) => {
    submit("traces", [{ ...Object.fromEntries(data), file: data.getAll("file"), asset_id: asset?.id }]);
    clear(element);
  };
  const bound = select(
    "false_accusation_bound",
    BOUNDS.map((each) => [each, odds(each).textContent]),
  );
  return form(
    "Trace",
    trace,
    dropZone("The leak, as it was found"),
    hint("Do not convert or trim it. Several files of one leak make one trace, and their evidence adds up."),
    folded(
      "Options",
      fields(field("Risk of naming an innocent", bound, "At most. A lower risk needs more evidence")),
    ),
  );
}
