// One campaign: its assets, its terms and its recipients' links.

import { download, everything, get, patch, post } from "../api.js";
import { announce, card, facts, fill, h, heading, hint, named, row } from "../dom.js";
import { refresh } from "../navigation.js";
import { assetLink, assetPicker, formatsOf } from "../parts/assets.js";
import { action, ask, dialog, field, input, select } from "../parts/forms.js";
import { linkColumns } from "../parts/links.js";
import { fromMemory, listing, search } from "../parts/listing.js";
import { rosterForms } from "../parts/roster.js";
import { changedTerms, termFacts, termFields } from "../parts/terms.js";
import { count, number } from "../words.js";

const isLive = (link) => link.state !== "revoked";
const GROUPS = {
  "All links": () => true,
  Downloaded: (link) => link.downloads > 0,
  "Not yet downloaded": (link) => isLive(link) && !link.downloads,
  Expired: (link) => link.state === "expired",
  Revoked: (link) => !isLive(link),
};

export async function campaignPage({ id }) {
  const path = `/v1/campaigns/${id}`;
  const [campaign, links] = await Promise.all([get(path), everything("/v1/links", { campaign_id: id })]);
  const assets = (await Promise.all(campaign.asset_ids.map(unlessDeleted))).filter(Boolean);
  const formats = formatsOf(assets);
  const actions = links.length > 0 && [
    action("Add recipients", () => addLatecomers(campaign), "plain"),
    action("Export links (CSV)", () => download(`${path}/links.csv`), "primary"),
  ];
  return [
    heading(named(campaign.title), { up: ["/campaigns", "Campaigns"], actions }),
    h("div.halves", assetsCard(campaign, assets), termsCard(campaign, formats)),
    links.length ? linksCard(links, formats) : card("Add recipients", rosterForms(campaign, added)),
  ];
}

const unlessDeleted = (id) =>
  get(`/v1/assets/${id}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

function added({ added, merged, revoked }) {
  const repeats = merged > 0 && ` ${count(merged, "was", "were")} listed twice, or here already.`;
  const barred = revoked > 0 && ` ${count(revoked, "was", "were")} left out, as their link was revoked.`;
  announce(`${count(added, "recipient")} added.`, repeats, barred);
  return refresh();
}

function addLatecomers(campaign) {
  const closing = (counts) => {
    box.close();
    return added(counts);
  };
  const box = dialog("Add recipients", rosterForms(campaign, closing));
}

function assetsCard(campaign, assets) {
  const add = () => {
    const picker = assetPicker(campaign.asset_ids);
    const submit = () =>
      post(`/v1/campaigns/${campaign.id}/assets`, { asset_ids: picker.chosen().map(({ id }) => id) });
    const about = hint("They appear behind the links that were already sent.");
    ask("Add assets", "Add to campaign", { submit, after: refresh }, picker, about);
  };
  const item = (asset) => h("li", assetLink(asset), asset.forecast.warning && hint(asset.forecast.warning));
  const list = assets.length
    ? h("ol", assets.map(item))
    : hint("The links lead to nothing until you add one.");
  return card("Assets", list, row(action("Add assets", add)));
}

function termsCard(campaign, formats) {
  const submit = (data) =>
    patch(`/v1/campaigns/${campaign.id}`, {
      title: data.get("title").trim(),
      ...changedTerms(data, campaign),
    });
  const change = () =>
    ask(
      "Title and terms",
      "Save terms",
      { submit, after: refresh },
      field("Title", input("title", { required: true, value: campaign.title })),
      termFields(formats, campaign),
      hint("A term that you change here changes for every link."),
    );
  return card("Terms", facts(termFacts(campaign)), row(action("Change terms", change)));
}

function linksCard(links, formats) {
  const totals = h("div.totals");
  const matching = ({ name, group }) => {
    fill(totals, totalsOf(links));
    const part = name.toLowerCase();
    return links.filter(
      (link) => GROUPS[group || "All links"](link) && link.recipient.toLowerCase().includes(part),
    );
  };
  const groups = select(
    "group",
    Object.keys(GROUPS).map((name, place) => [place ? name : "", name]),
  );
  groups.ariaLabel = "Show";
  const list = listing({
    load: fromMemory(matching),
    columns: { Recipient: (link) => named(link.recipient), ...linkColumns(formats, () => list.reload()) },
    filters: [search("Search recipients", "name"), groups],
  });
  return card("Links", totals, list);
}

const totalsOf = (links) =>
  facts({
    Recipients: number(links.filter(isLive).length),
    "Have downloaded": number(links.filter(GROUPS.Downloaded).length),
    Downloads: number(links.reduce((sum, link) => sum + link.downloads, 0)),
    Revoked: number(links.filter(GROUPS.Revoked).length),
  });
