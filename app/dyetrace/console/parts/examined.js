// What a trace examined: the leak's parts, and its notes on what it could not read.

import { card, h, hint, named } from "../dom.js";
import { count, few, number } from "../words.js";
import { assetLink } from "./assets.js";
import { fromMemory, listing, search } from "./listing.js";
import { VERDICTS } from "./verdict.js";

const FINDINGS = {
  inconclusive: "Too weak to name anyone",
  unmarked: "Unmarked",
  unknown_asset: "Names nobody",
};
const SEARCHED_PARTS = 10; // fewer can be seen at a glance

export function partsCard(trace) {
  const assets = new Map(trace.assets.map((found) => [found.asset_id, found]));
  const parts = ranked(trace);
  const matching = ({ search: words = "" }) =>
    parts.filter(({ locator }) => locator.toLowerCase().includes(words.toLowerCase()));
  const list = listing({
    load: fromMemory(matching),
    columns: {
      Part: (part) => named(part.locator),
      Matches: (part) => matches(part, assets),
      Finding: finding,
    },
    filters: parts.length > SEARCHED_PARTS ? [search("Search parts")] : [],
    empty: "The leak holds no recording, picture or text that could be examined.",
  });
  const about = `${count(parts.length, "part")} of ${count(trace.file_count, "file")}.`;
  return card("What was examined", hint(about, " A part is one recording, picture or text."), list);
}

export function notesCard({ notes }) {
  const columns = { Where: (note) => named(note.locator), Why: (note) => named(note.reason) };
  return (
    notes.length > 0 &&
    card("What was not examined, or not in full", listing({ load: fromMemory(() => notes), columns }))
  );
}

/** Each accused's best part first, then all others that an accusation rests on, then by verdict. */
function ranked({ parts, accused }) {
  const verdicts = Object.keys(VERDICTS);
  const rows = parts.map((part) => ({ ...part, jointly: [], rank: 2 + verdicts.indexOf(part.verdict) }));
  for (const { recipient, parts: places, together } of accused) {
    places.forEach((place, order) => {
      rows[place].rank = Math.min(rows[place].rank, order, 1);
      if (together && !rows[place].accused.length) rows[place].jointly.push(recipient);
    });
  }
  return rows.sort((a, b) => a.rank - b.rank);
}

function matches({ asset_ids: ids, accused }, assets) {
  if (!ids.length) return h("span.hint", "No asset");
  const main = accused.length ? [...new Set(accused.map((each) => each.asset_id))] : ids.slice(0, 1);
  const more = ids.length - main.length;
  return [
    few(main, (id) => assetLink(assets.get(id))),
    more > 0 && h("span.hint", ` and ${number(more)} more`),
  ];
}

function finding({ accused, jointly, verdict }) {
  const lines = [
    ...accused.map(({ recipient }) => h("div", "The copy issued to ", h("strong", named(recipient)))),
    ...jointly.map((recipient) => h("div", "Only together with other parts: ", named(recipient))),
  ];
  return lines.length ? lines : FINDINGS[verdict];
}
