// An asset's forecast in plain words.

import { bullets, card, h, hint, notice } from "../dom.js";
import { count, number, percent } from "../words.js";

export function forecastCard({ forecast }) {
  const among = forecast.recipients
    ? `With its ${count(forecast.recipients, "recipient")}`
    : "With one recipient (the figures fall as more are added)";
  return card(
    "What a trace can do",
    forecast.warning && notice("warn", forecast.warning),
    bullets([excerpt(forecast), coalition(forecast)].filter(Boolean)),
    hint(`${among}, nine times in ten, after everyday re-encoding. This is a forecast from a trial copy.`),
  );
}

function excerpt({ smallest_excerpt: least, smallest_share: share, unit }) {
  if (least === null) return "Even a whole copy may be too little to name its recipient.";
  const amount =
    unit === "pixels"
      ? `${number(Math.ceil(Math.sqrt(least)))} pixels square`
      : count(unit === "seconds" ? least : Math.ceil(least), unit.slice(0, -1));
  const part = share < 0.01 ? "under 1%" : percent(share);
  return ["A part of about ", h("strong", amount), ` (${part} of it) is enough to name a lone leaker.`];
}

function coalition({ largest_coalition: most, recipients }) {
  if (!most) return null;
  if (most === 1) return "If two or more recipients mix their copies, nobody may be named.";
  const who = recipients > 1 && most >= recipients ? "any number of recipients" : `up to ${most} recipients`;
  return ["If ", h("strong", who), " mix their copies, at least one of them is named."];
}
