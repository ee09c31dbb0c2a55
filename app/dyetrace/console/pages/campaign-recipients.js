// A campaign's recipients, each with their link.

import { download, post } from "../api.js";
import { announce, card, titled } from "../dom.js";
import { refresh } from "../navigation.js";
import { action, dialog } from "../parts/forms.js";
import { linkColumns } from "../parts/links.js";
import { choice, fromApi, listing, search } from "../parts/listing.js";
import { person } from "../parts/people.js";
import { leftOut, rosterForms } from "../parts/roster.js";
import { count, number } from "../words.js";

const GROUPS = [
  ["", "All links"],
  ["opened=true", "Opened"],
  ["opened=false&revoked=false", "Not yet opened"],
  ["downloaded=true", "Downloaded"],
  ["many_places=true", "Used from many places"],
  ["revoked=true", "Revoked"],
];

export const exportLinks = ({ id, closed_at: closed }, style) =>
  action(
    "Export links (CSV)",
    async () => {
      await download(`/v1/campaigns/${id}/links.csv`);
      if (!closed) await post(`/v1/campaigns/${id}/prepare`); // so that no first play waits for an encoder
    },
    style,
  );

export async function recipientsTab(campaign, { query }) {
  const load = fromApi("/v1/links", { campaign_id: campaign.id });
  if (!(await load({}, "", 1)).items.length) return card("Add recipients", rosterForms(campaign, added));
  const list = listing({
    name: "links",
    load,
    columns: { Recipient: person, ...linkColumns(() => list.reload()) },
    filters: [search("Search by name, address or outlet"), choice("query", "Show", GROUPS, String(query))],
  });
  const actions = [action("Add or correct", () => addLatecomers(campaign)), exportLinks(campaign)];
  return card(null, titled(count(campaign.recipient_count, "recipient"), actions), list);
}

function added(outcome) {
  const { added, updated, merged } = outcome;
  announce(
    `${count(added, "recipient")} added.`,
    updated > 0 && ` Details were updated for ${number(updated)}.`,
    merged > updated && ` ${count(merged - updated, "was", "were")} listed twice, or here already.`,
    leftOut(outcome),
  );
  return refresh();
}

function addLatecomers(campaign) {
  const closing = (counts) => {
    box.close();
    return added(counts);
  };
  const box = dialog("Add recipients", rosterForms(campaign, closing));
}
