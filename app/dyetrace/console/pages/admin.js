// The workspace's keys, and the head of its log.

import { get, may, me, post, remove, save } from "../api.js";
import { announce, badge, card, facts, fill, h, heading, hint, named, row } from "../dom.js";
import { action, ask, confirm, copyText, dialog, field, fields, input, tick } from "../parts/forms.js";
import { fromApi, listing, search } from "../parts/listing.js";
import { number, when } from "../words.js";

const SCOPES = {
  distribute: "register masters, issue copies and run campaigns",
  trace: "trace leaks, and export reports and evidence",
  mark: "put payloads in files",
  detect: "read payloads",
  masters: "read unmarked masters, whose leaks name nobody",
  admin: "revoke keys, make keys with its own scopes, read the log, delete assets and erase recipients",
};

export function adminPage() {
  const list = listing({
    name: "keys",
    load: fromApi("/v1/keys"),
    columns: {
      Name: (key) => [
        named(key.name),
        key.id === me().id && [" ", badge("Yours")],
        h("div.hint", key.is_command_line ? "Names commands in the log. It is no key." : h("code", key.id)),
      ],
      Scopes: (key) => key.scopes.join(", "),
      Limit: ({ calls_per_minute: most }) => (most ? `${number(most)}\u00a0a\u00a0minute` : "None"),
      Created: (key) => when(key.created_at),
      "Last used": (key) => (key.last_used_at ? when(key.last_used_at) : "No record"),
      "": (key) =>
        key.revoked_at
          ? badge("Revoked", "bad")
          : key.is_revocable && action("Revoke", () => revoke(key, list)),
    },
    filters: [search("Search by name")],
  });
  return [
    heading("Admin", { actions: action("New key", () => grant(list), "primary") }),
    card("Keys", list),
    headCard(),
  ];
}

function grant(list) {
  const idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join(); // a retry must not make a twin
  const submit = (data) =>
    post(
      "/v1/keys",
      {
        name: data.get("name").trim(),
        scopes: data.getAll("scope"),
        calls_per_minute: Number(data.get("rate")) || null,
      },
      { idempotencyKey },
    ).finally(list.reload);
  const after = ({ key }) => {
    const shown = field(
      "Key",
      input("key", { value: key, readonly: true }),
      "Keep it now. It cannot be shown again.",
    );
    dialog("The new key", shown, row(action("Copy key", () => copyText(key, "The key"), "primary")));
  };
  const choice = ([scope, what]) =>
    may(scope) && tick(h("span", h("strong", scope), `: ${what}`), { name: "scope", value: scope });
  ask(
    "New key",
    "Create key",
    { submit, after },
    fields(
      field("Name", input("name", { required: true }), "Who or what will use it"),
      field("Calls per minute", input("rate", { type: "number", min: 1 }), "Empty: no limit"),
    ),
    h("fieldset", h("legend", "Scopes"), Object.entries(SCOPES).map(choice)),
  );
}

function revoke(key, list) {
  const submit = async () => {
    await remove(`/v1/keys/${key.id}`);
    announce("The key is revoked.");
  };
  const own = key.id === me().id && " It is the one that you are signed in with.";
  const outcome = h("p", "The key ", h("strong", named(key.name)), " stops working for good.", own);
  confirm("Revoke this key?", "Revoke key", { submit, after: list.reload }, outcome);
}

function headCard() {
  const saved = h("div.stack");
  const fetchHead = async () => {
    const head = await get("/v1/log/head");
    save(new File([JSON.stringify(head, null, 2)], `log-head-${head.sequence}.json`));
    fill(
      saved,
      facts({ "Latest entry": number(head.sequence), Signed: when(head.at) }),
      facts({ Hash: h("code", head.hash) }),
    );
  };
  return card(
    "The log’s head",
    hint("Lodge this with a third party. It pins every entry so far, and tells nothing of them."),
    row(action("Download the signed head", fetchHead)),
    saved,
  );
}
