// A campaign's first tab: how it is going, its tracks in their order, its page's wording, and its terms.

import { get, patch, post, remove } from "../api.js";
import { announce, card, facts, h, hint, link, named, notice, row, totals } from "../dom.js";
import { refresh } from "../navigation.js";
import { assetLink, assetPicker, formatsOf, titleOf } from "../parts/assets.js";
import { chooseCover } from "../parts/cover.js";
import { action, ask, confirm, field, input, textarea } from "../parts/forms.js";
import { MANY_PLACES } from "../parts/links.js";
import { changedTerms, termFacts, termFields } from "../parts/terms.js";
import { count, number } from "../words.js";

export async function overviewTab(campaign) {
  const path = `/v1/campaigns/${campaign.id}`;
  const [summary, cover] = await Promise.all([
    get(`${path}/summary`),
    campaign.cover_asset_id && get(`/v1/assets/${campaign.cover_asset_id}`),
  ]);
  return [
    progress(campaign, summary),
    assetsCard(path, campaign, summary),
    h("div.halves", pageCard(path, campaign, cover), termsCard(path, campaign)),
  ];
}

function progress({ id }, { recipients, opened, played, downloaded, revoked, many_places: shared }) {
  const list = `/campaigns/${id}/recipients`;
  if (!recipients && !revoked)
    return notice("found", "Nobody has a link yet. ", link(list, "Add recipients"));
  return [
    shared > 0 &&
      notice(
        "warn",
        `${count(shared, "link is", "links are")} used from many places. ${MANY_PLACES} `,
        link(`${list}?many_places=true`, "See whose"),
      ),
    card(
      null,
      totals({
        Recipients: number(recipients),
        "Have opened": number(opened),
        "Have played": number(played),
        "Have downloaded": number(downloaded),
      }),
    ),
  ];
}

function assetsCard(path, campaign, summary) {
  const ids = campaign.assets.map(({ id }) => id);
  const add = () => {
    const picker = assetPicker(ids);
    const submit = () => post(`${path}/assets`, { asset_ids: picker.chosen().map(({ id }) => id) });
    const about = hint("They appear behind the links that were already sent.");
    ask("Add assets", "Add to campaign", { submit, after: refresh }, picker, about);
  };
  const takeOut = (asset) =>
    confirm(
      "Remove this asset?",
      "Remove from campaign",
      { submit: () => remove(`${path}/assets/${asset.id}`), after: refresh },
      h(
        "p",
        h("strong", titleOf(asset)),
        " is no longer offered by this campaign’s links. Its copies still trace.",
      ),
    );
  const mover = (asset, from, step) => {
    const move = async () => {
      const { asset_ids: present } = await get(path); // an older list would drop what a colleague has added
      if (present.join() === ids.join()) {
        await patch(path, { asset_ids: ids.toSpliced(from, 1).toSpliced(from + step, 0, asset.id) });
      } else announce("The assets were changed meanwhile. This is their order now.");
      await refresh();
      document.getElementById(`${asset.id}:${step}`)?.focus();
    };
    return Object.assign(action(step < 0 ? "↑" : "↓", move), {
      id: `${asset.id}:${step}`,
      ariaLabel: `Move ${asset.title ?? asset.id} ${step < 0 ? "up" : "down"}`,
      disabled: !ids[from + step],
    });
  };
  const item = (asset, place) => {
    const { plays = 0, downloads = 0 } = summary.assets.find((each) => each.asset_id === asset.id) ?? {};
    const use = [plays > 0 && count(plays, "play"), downloads > 0 && count(downloads, "download")];
    return h(
      "li",
      h("div", assetLink(asset), h("div.hint", use.filter(Boolean).join(", "))),
      row(
        mover(asset, place, -1),
        mover(asset, place, 1),
        action("Remove", () => takeOut(asset)),
      ),
      asset.warning && h("div.hint.caution", asset.warning),
    );
  };
  const list = ids.length
    ? h("ol.tracks", campaign.assets.map(item))
    : hint("The links lead to nothing until you add one.");
  return card("Assets, in their order", list, row(action("Add assets", add)));
}

function pageCard(path, campaign, cover) {
  const change = () => {
    const controls = [
      input("title", { required: true, value: campaign.title }),
      textarea("message", campaign.message, { rows: 5 }),
      textarea("notice", campaign.notice),
    ];
    const before = controls.map(({ value }) => value);
    const submit = () => {
      const changed = controls.filter(({ value }, place) => value !== before[place]);
      return patch(path, Object.fromEntries(changed.map(({ name, value }) => [name, value.trim() || null])));
    };
    ask(
      "What recipients see",
      "Save",
      { submit, after: refresh },
      field("Title", controls[0]),
      field("Message", controls[1], "Shown with the tracks"),
      field(
        "Notice",
        controls[2],
        "Each recipient must confirm it before anything plays, and again if you change it. Empty: none",
      ),
    );
  };
  const written = (text) => (text ? h("p.written", named(text)) : "None");
  return card(
    "What recipients see",
    h(
      "div.lines",
      facts({
        Cover: cover ? assetLink(cover) : "None",
        Message: written(campaign.message),
        "Notice to confirm": written(campaign.notice),
      }),
    ),
    row(
      action("Change wording", change),
      action("Choose cover", () => chooseCover(campaign)),
    ),
  );
}

function termsCard(path, campaign) {
  const change = () =>
    ask(
      "Terms",
      "Save terms",
      { submit: (data) => patch(path, changedTerms(data, campaign)), after: refresh },
      termFields(formatsOf(campaign.assets), campaign),
      hint("A term that you change here changes for every link."),
    );
  return card("Terms", facts(termFacts(campaign)), row(action("Change terms", change)));
}
