// Fields, and the forms and buttons that call the API.

import { announce, fill, h, problem, row } from "../dom.js";

let lastId = 0;

export function field(label, control, help) {
  control.id = `field-${++lastId}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  const below = help && h("p.hint", { id: `${control.id}-help` }, help);
  return h("div.field", h("label", { for: control.id }, label), control, below);
}

export const fields = (...children) => h("div.fields", children);
export const input = (name, attributes) => h("input", { name, autocomplete: "off", ...attributes });

export const textarea = (name, text, attributes) =>
  h("textarea", { name, rows: 4, dir: "auto", ...attributes }, text);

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

/** `submit` is handed the FormData and the form. What it throws is shown above the button. */
export function form(label, submit, ...children) {
  const [trouble, button] = [h("div"), h("button.primary", label)];
  const element = h("form.stack", children, trouble, row(button));
  element.onsubmit = (event) => {
    event.preventDefault();
    fill(trouble);
    busy(button, () => submit(new FormData(element), element)).catch((error) =>
      fill(trouble, problem({ ...error, message: inLabels(error.message, element) })).scrollIntoView({
        block: "nearest",
      }),
    );
  };
  return element;
}

/** The API names a field as `name` or at the start of a sentence. The reader knows it by its label. */
const inLabels = (message, { elements }) =>
  message.replace(/`(\w+)`|(?<=^|\. )(\w+)(?=: )/g, (text, quoted, leading) => {
    const label = elements.namedItem(quoted ?? leading)?.labels?.[0];
    return label ? `“${label.textContent}”` : text;
  });

/** A button that waits for its work, and shows a refusal in a dialog. */
export function action(label, work, style = "small") {
  const button = h(`button.${style}`, { type: "button" }, label);
  button.onclick = () => busy(button, work).catch((error) => dialog("That did not work", problem(error)));
  return button;
}

/** A row's less common actions, behind one button. */
export function menu(...actions) {
  const [opener, list] = [h("summary.button.small", "More"), h("div", actions)];
  const element = h("details.menu", { name: "menu" }, opener, list);
  const close = () => {
    element.open = false;
    opener.focus(); // so that a dialog gives the focus back to something that is visible
  };
  list.addEventListener("click", close, { capture: true });
  element.onkeydown = ({ key }) => key === "Escape" && close();
  return element;
}

addEventListener("click", ({ target }) => {
  const open = document.querySelector(".menu[open]");
  if (open && !open.contains(target)) open.open = false;
});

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
  box.append(h("div.announcement", { role: "status" })); // the page's own is dimmed and silent meanwhile
  box.onclose = () => box.remove();
  document.body.append(box);
  box.showModal();
  box.querySelector("input, select, textarea")?.focus();
  return box;
}

/** A form in a dialog, which closes once `submit` has succeeded. Then `after` is handed its result. */
export function ask(title, label, { submit, after }, ...children) {
  const submitted = async (data) => {
    const result = await submit(data);
    box.close();
    await after?.(result);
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
