// One asset: its forecast, its copies, and deleting it.

import { download, get, may, post, remove } from "../api.js";
import { announce, bullets, card, facts, h, heading, link, named, row } from "../dom.js";
import { go, refresh } from "../navigation.js";
import { mediumOf, titleOf } from "../parts/assets.js";
import { forecastCard } from "../parts/forecast.js";
import { action, confirm, form, tick } from "../parts/forms.js";
import { isFinished, unfinished } from "../parts/jobs.js";
import { fromApi, listing, search } from "../parts/listing.js";
import { namesField, typedNames } from "../parts/roster.js";
import { clock, count, number, when } from "../words.js";

export async function assetPage({ id, signal }) {
  const asset = await get(`/v1/assets/${id}`);
  const isDone = asset.status === "done";
  const actions = [
    isDone && may("trace") && h("a.button", { href: `#/traces?asset=${id}` }, "Trace a leak of it"),
    isFinished(asset) && may("admin") && action("Delete", () => askToDelete(id), "plain"),
  ];
  const head = heading(titleOf(asset), { up: ["/assets", "Assets"], actions });
  if (!isDone) return [head, unfinished("assets", asset, signal, may("distribute"))];
  return [
    head,
    h("div.halves", forecastCard(asset), masterCard(asset)),
    asset.notes.length > 0 && card("What copies do not keep", bullets(asset.notes)),
    may("distribute") && [issueCard(asset), copiesCard(asset)],
  ];
}

function masterCard(asset) {
  const { seconds, sample_rate: rate, channels, width, height, slots } = asset.properties;
  return card(
    "The master",
    facts({
      Kind: `${mediumOf(asset)}, ${asset.format.toUpperCase()}`,
      Length: seconds && clock(seconds),
      Sound: rate && `${number(rate / 1000, 2)} kHz, ${count(channels, "channel")}`,
      Size: width && `${width} × ${height} pixels`,
      Slots: slots,
      Copies: asset.assembled && "Assembled",
      Strength: asset.strength > 1 && `Raised to ${number(asset.strength, 2)}`,
      Registered: when(asset.created_at),
    }),
    facts({ "SHA-256": h("code", asset.master_sha256) }),
  );
}

function issueCard(asset) {
  const issue = async (data) => {
    const { items } = await post(`/v1/assets/${asset.id}/copies`, { recipients: typedNames(data) });
    announce(`${count(new Set(items.map((copy) => copy.id)).size, "copy is", "copies are")} ready.`);
    await refresh();
  };
  return card("Issue copies", form("Issue copies", issue, namesField()));
}

function copiesCard(asset) {
  const list = listing({
    name: "copies",
    load: fromApi(`/v1/assets/${asset.id}/copies`),
    columns: {
      Recipient: (copy) => link(`/copies/${copy.id}`, named(copy.recipient)),
      Issued: (copy) => when(copy.created_at),
      "": (copy) =>
        row(
          action("Download", () => download(copy.file_url)),
          h("a.button.small", { href: `#/copies/${copy.id}` }, "Links and more"),
        ),
    },
    filters: [search("Find by exact name", "recipient")],
    empty: "No copy has been issued yet.",
  });
  return card(`Copies (${number(asset.recipient_count)})`, list);
}

async function askToDelete(id) {
  const asset = await get(`/v1/assets/${id}`); // copies may have been issued since the page was drawn
  const copies = asset.recipient_count > 0 && count(asset.recipient_count, "copy", "copies");
  const submit = () => remove(`/v1/assets/${id}`, { confirm: copies && id });
  const after = () => {
    announce("The asset is deleted.");
    go("/assets");
  };
  confirm(
    "Delete this asset?",
    "Delete for good",
    { submit, after },
    h(
      "p",
      "The master of ",
      h("strong", titleOf(asset)),
      " and its key are destroyed. This cannot be undone.",
    ),
    copies &&
      tick(`I understand that its ${copies} can never be fetched or traced again.`, { required: true }),
  );
}
