// How assets are named, and chosen for a campaign.

import { h, link, named, row } from "../dom.js";
import { when } from "../words.js";
import { action, tick } from "./forms.js";
import { fromApi, listing, search } from "./listing.js";

const MEDIA = { audio: "Audio", image: "Picture", text: "Text", code: "Bare code" };

export const titleOf = (asset) => named(asset.title ?? asset.file_name ?? asset.asset_id ?? asset.id);
export const assetLink = (asset) => link(`/assets/${asset.asset_id ?? asset.id}`, titleOf(asset));
/** Two versions of a work may have one title, so this gives the id and the date too. */
export const assetVersion = (found) => [
  assetLink(found),
  [" (", h("code", found.asset_id), ", registered ", when(found.registered_at), ")"],
];
export const mediumOf = (asset) => MEDIA[asset.medium] ?? asset.medium;
export const formatsOf = (assets) => [...new Set(assets.flatMap((asset) => asset.formats))];

/** Its `chosen()` gives the ticked assets of every page and search, in the order of their registration. */
export function assetPicker(taken = []) {
  const ticked = new Map();
  const total = h("p.hint", { role: "status" }, "None chosen");
  const box = (asset) => {
    const onchange = ({ target }) => {
      if (target.checked) ticked.set(asset.id, asset);
      else ticked.delete(asset.id);
      total.textContent = `${ticked.size || "None"} chosen`;
    };
    const disabled = taken.includes(asset.id);
    return tick(titleOf(asset), { checked: disabled || ticked.has(asset.id), disabled, onchange });
  };
  const list = listing({
    load: fromApi("/v1/assets", { status: "done" }),
    columns: { Title: box, Kind: mediumOf },
    filters: [search("Search assets")],
    empty: "There are no assets yet. Register the masters first.",
  });
  const chosen = () => [...ticked.keys()].sort().map((id) => ticked.get(id));
  const tickAll = () =>
    list.querySelectorAll("[type=checkbox]:not(:checked)").forEach((each) => each.click());
  const picker = h(
    "fieldset.picker",
    h("legend", "Assets"),
    list,
    row(action("Tick all shown", tickAll), total),
  );
  return Object.assign(picker, { chosen });
}
