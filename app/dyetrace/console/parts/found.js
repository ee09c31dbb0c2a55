// The assets that a trace found: what matched, and how the recipients scored.

import { card, facts, folded, h, hint, notice } from "../dom.js";
import { count, few, number, percent, when } from "../words.js";
import { alignmentFacts } from "./alignment.js";
import { assetLink } from "./assets.js";
import { scoreHistogram } from "./histogram.js";
import { fromMemory, listing } from "./listing.js";
import { locator, verdictBadge } from "./verdict.js";

const MOST_CARDS = 5;
const MOST_READINGS = 3;

/** Cards for the assets that tell most, and a list of the rest, which are mostly their relatives. */
export function foundCards(trace) {
  const telling = trace.assets.filter(
    (found, place) => !place || found.accused.length || found.inherited.length,
  );
  const shown = telling.slice(0, MOST_CARDS);
  const rest = trace.assets.filter((found) => !shown.includes(found));
  return [shown.map((found) => foundCard(trace, found)), rest.length > 0 && otherAssets(rest)];
}

function foundCard(trace, found) {
  const readings = found.readings.filter(({ used }) => used);
  const reading = ({ part, track, alignment }) => [
    trace.parts.length > 1 && h("h3", "In ", locator(trace.parts[part])),
    facts({ Track: track > 0 && "The cover", ...alignmentFacts(alignment) }),
  ];
  const tested = found.recipients_tested;
  const more = readings.length - MOST_READINGS;
  const grounds = h(
    "div.stack",
    facts({
      "This asset alone": trace.assets.length > 1 && verdictBadge(found.verdict),
      Registered: when(found.registered_at),
      Compared:
        tested > 0 &&
        `${percent(found.share_of_code_read, 1)} of the mark, with ${count(tested, "recipient")}`,
      "Earlier traces of it": found.trace_number > 1 ? number(found.trace_number - 1) : "None",
    }),
    readings.slice(0, MOST_READINGS).map(reading),
    more > 0 && hint(`It was found in ${count(more, "more place")}.`),
  );
  return card(
    ["Found: ", assetLink(found)],
    found.inherited.map((each) => inheritedMark(trace, each)),
    tested > 0 ? h("div.grounds", grounds, scoreHistogram(found)) : grounds,
  );
}

function inheritedMark({ assets }, { asset_ids: ids }) {
  const heir = (id) => assetLink(assets.find((found) => found.asset_id === id) ?? { id });
  return notice(
    "warn",
    "The leak holds an inherited mark: the master of ",
    few(ids, heir),
    " was made from a copy of this asset. That accuses nobody.",
  );
}

function otherAssets(assets) {
  const columns = {
    Asset: assetLink,
    Registered: (found) => when(found.registered_at),
    "This asset alone": (found) => verdictBadge(found.verdict),
  };
  return card(
    null,
    folded(
      `The leak also matches ${count(assets.length, "other asset")}`,
      hint("Assets that share material, such as episodes with one intro, match the same leak."),
      listing({ load: fromMemory(() => assets), columns }),
    ),
  );
}
