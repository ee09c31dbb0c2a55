// The list of campaigns, and starting one.

import { post } from "../api.js";
import { badge, card, heading, link, named } from "../dom.js";
import { go } from "../navigation.js";
import { assetPicker, formatsOf } from "../parts/assets.js";
import { action, ask, field, input } from "../parts/forms.js";
import { fromApi, listing, search } from "../parts/listing.js";
import { changedTerms, offerFormats, termFacts, termFields } from "../parts/terms.js";
import { number, when } from "../words.js";

export function campaignsPage() {
  const list = listing({
    name: "campaigns",
    load: fromApi("/v1/campaigns"),
    columns: {
      Title: (campaign) => [
        link(`/campaigns/${campaign.id}`, named(campaign.title)),
        " ",
        campaign.closed_at && badge("Closed"),
      ],
      Assets: (campaign) => number(campaign.asset_ids.length),
      Recipients: (campaign) => number(campaign.recipient_count),
      Opens: (campaign) => termFacts(campaign).Opens,
      Expires: (campaign) => termFacts(campaign).Expires,
      Created: (campaign) => when(campaign.created_at),
    },
    filters: [search("Search by title")],
    empty: "There is no campaign yet.",
  });
  const about = "Send several assets to a list of people. Each gets one link to their own copies.";
  return [
    heading("Campaigns", { about, actions: action("New campaign", start, "primary") }),
    card(null, list),
  ];
}

function start() {
  const [picker, terms] = [assetPicker(), termFields([])];
  picker.onchange = () => offerFormats(terms, formatsOf(picker.chosen()));
  const submit = (data) =>
    post("/v1/campaigns", {
      title: data.get("title").trim(),
      asset_ids: picker.chosen().map(({ id }) => id),
      ...changedTerms(data),
    });
  const title = field(
    "Title",
    input("title", { required: true }),
    "Recipients see it. They are added in the next step",
  );
  ask(
    "New campaign",
    "Create campaign",
    { submit, after: ({ id }) => go(`/campaigns/${id}/recipients`) },
    title,
    picker,
    terms,
  );
}
