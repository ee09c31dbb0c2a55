// One campaign: its heading, and the tabs that divide its page.

import { get, patch } from "../api.js";
import { h, heading, named, notice } from "../dom.js";
import { refresh } from "../navigation.js";
import { action, confirm } from "../parts/forms.js";
import { capital, when } from "../words.js";
import { activityTab } from "./campaign-activity.js";
import { mailTab } from "./campaign-mail.js";
import { overviewTab } from "./campaign-overview.js";
import { recipientsTab } from "./campaign-recipients.js";

const TABS = { overview: overviewTab, recipients: recipientsTab, mail: mailTab, activity: activityTab };

export async function campaignPage({ id, tab, ...visit }) {
  const campaign = await get(`/v1/campaigns/${id}`);
  const shown = Object.hasOwn(TABS, tab) ? tab : "overview";
  const setClosed = (closed) => patch(`/v1/campaigns/${id}`, { closed });
  const close = () =>
    confirm(
      "Close this campaign?",
      "Close campaign",
      { submit: () => setClosed(true), after: refresh },
      h(
        "p",
        "Its links stop working, and no more mail goes out. Its copies still trace, and you can reopen it.",
      ),
    );
  const actions = campaign.closed_at
    ? action("Reopen", () => setClosed(false).then(refresh), "plain")
    : action("Close campaign", close, "plain");
  const tabLink = (name) =>
    h("a", { href: `#/campaigns/${id}/${name}`, "aria-current": name === shown && "page" }, capital(name));
  return [
    heading(named(campaign.title), { up: ["/campaigns", "Campaigns"], actions }),
    campaign.closed_at &&
      notice("plain", "This campaign was closed on ", when(campaign.closed_at), ". Its links do not open."),
    h("nav.tabs", { "aria-label": "This campaign" }, Object.keys(TABS).map(tabLink)),
    await TABS[shown](campaign, visit),
  ];
}
