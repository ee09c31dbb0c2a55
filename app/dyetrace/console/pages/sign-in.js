// Asking for a key.

import { signIn } from "../api.js";
import { card, h, heading, hint, problem } from "../dom.js";
import { field, form, input } from "../parts/forms.js";

export function signInPage(signedIn, refusal) {
  const earlier = h("div", refusal && problem(refusal));
  const key = input("key", { type: "password", required: true, "data-focus": true, pattern: "[ -~]+" });
  const submit = async () => {
    earlier.remove();
    await signIn(key.value.trim());
    signedIn();
  };
  const help = "It is kept in this tab until you sign out or close it.";
  return h(
    "div.gate.stack",
    heading("Sign in", { about: "Give each recipient their own copy, and trace a leak back to it." }),
    card(null, earlier, form("Sign in", submit, field("API key", key, help))),
    hint(
      "No key yet? Ask whoever runs this service. The first key is in the file ",
      h("code", "admin.key"),
      " in its data folder, unless it was set as ",
      h("code", "DYETRACE_ADMIN_KEY"),
      ".",
    ),
    hint("Writing a program? See the ", h("a", { href: "docs" }, "API reference"), "."),
  );
}
