// Who played and took which of a campaign's files.

import { download } from "../api.js";
import { card, titled } from "../dom.js";
import { activityList } from "../parts/activity.js";
import { action } from "../parts/forms.js";

export function activityTab({ id }) {
  const exporting = action("Export activity (CSV)", () => download(`/v1/campaigns/${id}/activity.csv`));
  const list = activityList({ campaign_id: id }, { searchBy: "Search by person or title" });
  return card(null, titled("Plays and downloads", exporting), list);
}
