// The frame around the pages, and which of them a key may see.

import { may, me, session, signIn, signOut, storedKey } from "./api.js";
import { fill, h, heading, named } from "./dom.js";
import { place, show } from "./navigation.js";
import { adminPage } from "./pages/admin.js";
import { assetPage } from "./pages/asset.js";
import { assetsPage } from "./pages/assets.js";
import { campaignPage } from "./pages/campaign.js";
import { campaignsPage } from "./pages/campaigns.js";
import { copyPage } from "./pages/copy.js";
import { detectionPage, detectionsPage } from "./pages/detections.js";
import { markPage, marksPage } from "./pages/marks.js";
import { recipientPage } from "./pages/recipient.js";
import { recipientsPage } from "./pages/recipients.js";
import { signInPage } from "./pages/sign-in.js";
import { tracePage } from "./pages/trace.js";
import { tracesPage } from "./pages/traces.js";
import { capital } from "./words.js";

// A section needs any one of its scopes. `all` is its own page, and `one` that of an id within it.
const SECTIONS = [
  { name: "assets", scopes: ["distribute", "trace", "masters", "admin"], all: assetsPage, one: assetPage },
  { name: "copies", scopes: ["distribute"], one: copyPage, under: "assets" },
  { name: "campaigns", scopes: ["distribute"], all: campaignsPage, one: campaignPage },
  { name: "recipients", scopes: ["distribute", "admin"], all: recipientsPage, one: recipientPage },
  { name: "traces", scopes: ["trace"], all: tracesPage, one: tracePage },
  { name: "marks", scopes: ["mark"], all: marksPage, one: markPage },
  { name: "detections", scopes: ["detect"], all: detectionsPage, one: detectionPage },
  { name: "admin", scopes: ["admin"], all: adminPage },
];

const missingPage = () =>
  heading("No such page", { about: "Check the address, and the scopes of your key." });

function route(refusal) {
  const allowed = me() ? SECTIONS.filter(({ scopes }) => may(...scopes)) : [];
  const { section: asked, id } = place();
  const section = asked ? allowed.find(({ name }) => name === asked) : allowed[0];
  const tab = ({ name }) => {
    const isHere = name === (section?.under ?? section?.name);
    return h("a", { href: `#/${name}`, "aria-current": isHere && "page" }, capital(name));
  };
  fill(document.getElementById("sections"), allowed.filter(({ all }) => all).map(tab));
  fill(
    document.getElementById("account"),
    me() && [named(me().name), h("button.small", { onclick: () => signOut() }, "Sign out")],
  );
  show(me() ? (section?.[id ? "one" : "all"] ?? missingPage) : () => signInPage(route, refusal));
}

addEventListener("hashchange", () => route());
session.addEventListener("signout", ({ detail }) => route(detail));
// A file dropped beside its target would otherwise be opened in place of the console.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}

if (storedKey()) signIn(storedKey()).then(() => route(), route);
else route();
