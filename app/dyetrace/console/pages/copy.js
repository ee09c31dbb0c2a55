// One recipient's copy: its file, its personal links, and how it compares with the master.

import { download, get, post } from "../api.js";
import { announce, card, heading, row } from "../dom.js";
import { activityList } from "../parts/activity.js";
import { titleOf } from "../parts/assets.js";
import { compareCard } from "../parts/compare.js";
import { action, ask, formatOptions, select } from "../parts/forms.js";
import { linkColumns } from "../parts/links.js";
import { FEW_ROWS, fromApi, listing } from "../parts/listing.js";
import { personLink } from "../parts/people.js";
import { changedTerms, termFacts, termFields } from "../parts/terms.js";
import { when } from "../words.js";

export async function copyPage({ id, signal }) {
  const copy = await get(`/v1/copies/${id}`);
  const asset = await get(`/v1/assets/${copy.asset_id}`);
  const format = select("format", formatOptions(asset.formats), asset.format);
  format.ariaLabel = "Format of the download";
  return [
    heading(["Copy for ", personLink(copy)], {
      up: [`/assets/${asset.id}`, titleOf(asset)],
      about: ["Issued ", when(copy.created_at)],
      actions: [
        format,
        action("Download", () => download(copy.file_url, { format: format.value }), "primary"),
      ],
    }),
    card("Who fetched it", activityList({ copy_id: id }, { hidden: ["Recipient"], rows: FEW_ROWS })),
    linksCard(asset, copy),
    compareCard(asset, copy, signal),
  ];
}

function linksCard(asset, copy) {
  const list = listing({
    load: fromApi("/v1/links", { copy_id: copy.id }),
    columns: {
      Made: (link) => when(link.created_at),
      Expires: (link) => termFacts(link).Expires,
      ...linkColumns(() => list.reload()),
    },
    empty: "A personal link lets the recipient fetch this copy with no key. A campaign lists its own links.",
  });
  const submit = (data) => post(`/v1/copies/${copy.id}/links`, changedTerms(data));
  const after = () => {
    announce("The link is ready to be copied.");
    return list.reload();
  };
  const make = () => ask("New personal link", "Make link", { submit, after }, termFields(asset.formats));
  return card("Personal links", list, row(action("New link", make, "plain")));
}
