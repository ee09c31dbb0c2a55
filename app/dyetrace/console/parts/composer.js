// Writing a campaign's mail, beside a preview of it.

import { post, put } from "../api.js";
import { announce, fill, h, hint, named, problem, row } from "../dom.js";
import { action, ask, field, input, textarea } from "./forms.js";

const TYPING_PAUSE_MS = 400;

let testAddress = "";

/** `path` is that of the campaign's mail. The element's `words()` gives the subject and text as they stand. */
export function composer(path, kind, overview, sendButton) {
  const subject = input("subject", { value: overview[kind].subject });
  const text = textarea("text", overview[kind].text, { rows: 11 });
  const [preview, saved] = [h("div.preview"), h("span.hint", { role: "status" })];
  const words = () => ({ subject: subject.value, text: text.value });
  let [latest, pause, lastUsed] = [0, 0, text];

  async function written() {
    if (!subject.value.trim() || !text.value.trim()) throw new Error("The mail needs a subject and a text.");
    return { kind, ...words() };
  }

  async function drawPreview() {
    const ticket = ++latest;
    const content = await written()
      .then((draft) => post(`${path}/preview`, draft))
      .then(letter, problem);
    if (ticket === latest) fill(preview, content);
  }

  const save = () =>
    written()
      .then((draft) => put(path, draft))
      .then(
        () => fill(saved, "Draft saved"),
        () => fill(saved, "Not saved"),
      );

  function insert(name) {
    lastUsed.setRangeText(`{${name}}`, lastUsed.selectionStart, lastUsed.selectionEnd, "end");
    lastUsed.focus();
    return Promise.all([drawPreview(), save()]);
  }

  function test() {
    const submit = async (data) => {
      testAddress = data.get("to");
      await post(`${path}/test`, { ...(await written()), to: testAddress });
      announce("The test mail is sent.");
    };
    const to = input("to", { required: true, inputmode: "email", value: testAddress });
    ask(
      "Send a test",
      "Send test mail",
      { submit },
      field("To", to, "Its link is a sample, which opens nothing"),
    );
  }

  for (const control of [subject, text]) {
    control.onfocus = () => (lastUsed = control);
    control.onchange = save;
    control.oninput = () => {
      fill(saved);
      clearTimeout(pause);
      pause = setTimeout(drawPreview, TYPING_PAUSE_MS);
    };
  }
  drawPreview();
  const editor = h(
    "div.stack",
    field("Subject", subject),
    field(
      "Text",
      text,
      "{first_name|there} writes “there” if the name is not known." +
        " {link|Listen now}, on a line of its own, makes a button.",
    ),
    h(
      "div.row.placeholders",
      h("span.hint", "Insert"),
      overview.placeholders.map((name) => action(named(name), () => insert(name))),
    ),
  );
  const element = h(
    "div.stack",
    h(
      "div.halves",
      editor,
      h("section.field", { "aria-label": "Preview" }, h("h3", "Preview, as plain text"), preview),
    ),
    row(sendButton, action("Send a test", test, "plain"), saved),
  );
  return Object.assign(element, { words });
}

const letter = ({ sender, to, subject, text }) => [
  h("header", h("strong", named(subject)), hint("From ", named(sender)), to && hint("To ", named(to))),
  h("p.written", named(text)),
];
