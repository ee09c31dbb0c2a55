// Fields, and the forms and buttons that call the API.

import { announce, fill, h, named, problem, row } from "../dom.js";
import { size } from "../words.js";

let lastId = 0;

export function field(label, control, help) {
  control.id = `field-${++lastId}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  const below = help && h("p.hint", { id: `${control.id}-help` }, help);
  return h("div.field", h("label", { for: control.id }, label), control, below);
}

export const fields = (...children) => h("div.fields", children);
export const input = (name, attributes) => h("input", { name, autocomplete: "off", ...attributes });

/** `options` are pairs of a value and its label. */
export function select(name, options, chosen) {
  const option = ([value, label]) =>
    Object.assign(h("option", { selected: value === chosen }, label), { value });
  return h("select", { name }, options.map(option));
}

export const formatOptions = (formats) => formats.map((format) => [format, format.toUpperCase()]);
export const tick = (label, attributes) =>
  h("label.tick", h("input", { type: "checkbox", ...attributes }), label);

/** One of a few choices, side by side. The first is chosen at the start. */
export function switcher(label, choices, onChoice) {
  const name = `choice-${++lastId}`;
  const radio = (choice, place) =>
    h(
      "label",
      h("input", { type: "radio", name, checked: !place, onchange: () => onChoice(choice) }),
      choice,
    );
  return h("div.switcher", { role: "radiogroup", "aria-label": label }, choices.map(radio));
}

/** A field named `file`, to drop files on or to choose them with. */
export function dropZone(label, { multiple = true, required = true } = {}) {
  const chosen = h("span.chosen");
  const list = (files) =>
    fill(
      chosen,
      [...files].map((file) => h("span", named(file.name), ` ${size(file.size)}`)),
    );
  const picker = input("file", { type: "file", multiple, required, "aria-label": label });
  picker.onchange = () => list(picker.files);
  const zone = h(
    "label.drop",
    picker,
    h("strong", label),
    h("span.hint", "Drop here, or click to choose"),
    chosen,
  );
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    if (!multiple && event.dataTransfer.files.length > 1) return announce("Drop one file at a time here.");
    list((picker.files = event.dataTransfer.files));
  };
  return zone;
}

export function clear(form) {
  form.reset();
  form.querySelector("[type=file]")?.dispatchEvent(new Event("change"));
}

/** `submit` is handed the FormData and the form. What it throws is shown above the button. */
export function form(label, submit, ...children) {
  const [trouble, button] = [h("div"), h("button.primary", label)];
  const element = h("form.stack", children, trouble, row(button));
  element.onsubmit = (event) => {
    event.preventDefault();
    fill(trouble);
    busy(button, () => submit(new FormData(element), element)).catch((error) =>
      fill(trouble, problem(error)),
    );
  };
  return element;
}

/** A button that waits for its work, and shows a refusal in a dialog. */
export function action(label, work, style = "small") {
  const button = h(`button.${style}`, { type: "button" }, label);
  button.onclick = () => busy(button, work).catch((error) => dialog("That did not work", problem(error)));
  return button;
}

// Not `disabled`, which would throw the keyboard's focus away.
async function busy(button, work) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  try {
    await work();
  } finally {
    button.ariaDisabled = null;
  }
}

export function dialog(title, ...children) {
  const id = `dialog-${++lastId}`;
  const close = h("button.small", { onclick: () => box.close() }, "Close");
  const box = h("dialog", { "aria-labelledby": id }, h("header", h("h2", { id }, title), close), children);
  box.append(h("div.news", { role: "status" })); // the page's own is dimmed and silent meanwhile
  box.onclose = () => box.remove();
  document.body.append(box);
  box.showModal();
  box.querySelector("input, select")?.focus();
  return box;
}

/** A form in a dialog, which closes once `submit` has succeeded. Then `after` is handed its result. */
export function ask(title, label, { submit, after }, ...children) {
  const submitted = async (data) => {
    const result = await submit(data);
    box.close();
    await after(result);
  };
  const box = dialog(title, form(label, submitted, children));
  return box;
}

/** The same, for what cannot be undone. */
export function confirm(...parts) {
  ask(...parts)
    .querySelector("button.primary")
    .classList.add("danger");
}

export async function copyText(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    announce(what, " is on the clipboard.");
  } catch {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    dialog("Copy this", field(what, input("text", { value: text, readonly: true })))
      .querySelector("input")
      .select();
  }
}
