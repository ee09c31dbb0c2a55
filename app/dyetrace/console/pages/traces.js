// Sending a leak, and the list of traces.

import { get } from "../api.js";
import { card, folded, h, heading, hint, link, notice } from "../dom.js";
import { titleOf } from "../parts/assets.js";
import { clear, dropZone } from "../parts/drop-zone.js";
import { field, fields, form, select } from "../parts/forms.js";
import { statusBadge, submit, jobList } from "../parts/jobs.js";
import { choice, fromApi, listing, search, upTo } from "../parts/listing.js";
import { personLink } from "../parts/people.js";
import { leakName, VERDICTS, verdictBadge } from "../parts/verdict.js";
import { few, when } from "../words.js";

// The API's default comes first.
const BOUNDS = [
  [1e-6, "1 in 1 million"],
  [1e-9, "1 in 1 billion"],
  [1e-12, "1 in 1 trillion"],
];

export const traceColumns = {
  Leak: (trace) => link(`/traces/${trace.id}`, leakName(trace)),
  Traced: (trace) => when(trace.created_at),
  Verdict: (trace) => (trace.verdict ? verdictBadge(trace.verdict) : statusBadge(trace)),
  Asset: (trace) => few(mainAssets(trace), titleOf),
  "Copy issued to": (trace) => few(trace.accused, personLink),
};

export async function tracesPage({ query }) {
  const asset = query.get("asset") && (await get(`/v1/assets/${encodeURIComponent(query.get("asset"))}`));
  const options = Object.entries(VERDICTS).map(([verdict, { label }]) => [verdict, label]);
  const list = listing({
    name: "traces",
    load: fromApi("/v1/traces", { asset_id: asset?.id }),
    columns: traceColumns,
    filters: [
      search("Search by file name, title or person"),
      choice("verdict", "Verdict", [["", "Any verdict"], ...options]),
      upTo(),
    ],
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
    card("Trace a leak", only && notice("plain", only), leakForm(asset), jobList("traces", list)),
    card("Earlier traces", list),
  ];
}

const mainAssets = ({ assets }) => assets.filter((found, place) => !place || found.accused.length);

function leakForm(asset) {
  const trace = (data, element) => {
    submit("traces", [{ ...Object.fromEntries(data), file: data.getAll("file"), asset_id: asset?.id }]);
    clear(element);
  };
  const bound = select("false_accusation_bound", BOUNDS);
  return form(
    "Trace",
    trace,
    dropZone("The leak, as it was found", { folders: true }),
    hint(
      "Do not unpack, convert or trim it: archives, mail, documents and videos are opened for you.",
      " All that you add makes one trace, and its evidence adds up.",
    ),
    folded(
      "Options",
      fields(field("Risk of naming an innocent", bound, "At most. A lower risk needs more evidence")),
    ),
  );
}
