// Choosing a campaign's cover. It is an asset, so that each recipient sees their own marked copy of it.

import { patch } from "../api.js";
import { h, hint, row } from "../dom.js";
import { refresh } from "../navigation.js";
import { dropZone } from "./drop-zone.js";
import { action, dialog, form } from "./forms.js";
import { completed } from "./jobs.js";
import { FEW_ROWS, fromApi, listing, search } from "./listing.js";
import { titleOf } from "./assets.js";

export function chooseCover(campaign) {
  const use = async (id) => {
    await patch(`/v1/campaigns/${campaign.id}`, { cover_asset_id: id });
    box.close();
    await refresh();
  };
  const progress = h("div");
  const register = async (data) => use((await completed("assets", { file: data.get("file") }, progress)).id);
  const pictures = listing({
    load: fromApi("/v1/assets", { status: "done", medium: "image" }),
    columns: { Title: titleOf, "": (asset) => action("Use", () => use(asset.id)) },
    filters: [search("Search pictures")],
    empty: "No picture has been registered yet.",
    rows: FEW_ROWS,
  });
  const box = dialog(
    "The cover",
    hint("Each recipient sees their own marked copy of it."),
    form("Use this picture", register, dropZone("A new picture", { multiple: false }), progress),
    h("fieldset.picker", h("legend", "Or one that is registered"), pictures),
    campaign.cover_asset_id && row(action("Show no cover", () => use(null))),
  );
}
