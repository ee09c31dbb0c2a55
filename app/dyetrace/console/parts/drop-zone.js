// A field for files, which are dropped on it or chosen with it.

import { announce, fill, h, named } from "../dom.js";
import { count, size } from "../words.js";

const MOST_LISTED = 12;

/**
 * The field is named `file`. With `multiple`, each choice adds to the earlier ones. With `folders`, it takes
 * whole folders too, and each file is named by its path from the folder.
 */
export function dropZone(label, { multiple = true, required = true, folders = false } = {}) {
  const chosen = new Map();
  const list = h("div.chosen");
  const picker = h("input", { name: "file", type: "file", multiple, required, "aria-label": label });

  function add(files) {
    if (!multiple && files.length) chosen.clear();
    for (const file of files) chosen.set([file.name, file.size, file.lastModified].join(), file);
    update();
  }

  function remove(...keys) {
    keys.forEach((key) => chosen.delete(key));
    update();
  }

  function update() {
    const transfer = new DataTransfer();
    chosen.forEach((file) => transfer.items.add(file));
    picker.files = transfer.files;
    const chip = ([key, file]) => {
      const attributes = { type: "button", "aria-label": `Remove ${file.name}`, onclick: () => remove(key) };
      return h("span", named(file.name), ` ${size(file.size)}`, h("button", attributes, "×"));
    };
    const total = [...chosen.values()].reduce((sum, file) => sum + file.size, 0);
    const removeAll = { type: "button", onclick: () => remove(...chosen.keys()) };
    fill(
      list,
      [...chosen].slice(0, MOST_LISTED).map(chip),
      chosen.size > 1 &&
        h(
          "span",
          `${count(chosen.size, "file")} in all, ${size(total)}`,
          h("button", removeAll, "Remove all"),
        ),
    );
  }

  picker.onchange = () => add([...picker.files]);
  picker.addEventListener("clear", () => remove(...chosen.keys()));
  const how = folders
    ? "Drop files or folders here, or click to choose files"
    : "Drop here, or click to choose";
  const zone = h("label.drop", picker, h("strong", label), h("span.hint", how));
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const { files, items } = event.dataTransfer;
    if (!multiple && files.length > 1) return announce("Drop one file at a time here.");
    if (!folders) return add([...files]);
    droppedFiles(items).then(add, () => announce("Nothing was added: some of it cannot be read."));
  };
  return h("div.files", zone, folders && folderButton(add), list);
}

/** Empty a form, with its drop zone. */
export function clear(form) {
  form.reset();
  form.querySelector("[name=file]")?.dispatchEvent(new Event("clear"));
}

function folderButton(add) {
  const picker = h("input", { type: "file", webkitdirectory: true, hidden: true });
  picker.onchange = () => {
    add([...picker.files].map((file) => renamed(file, file.webkitRelativePath)));
    picker.value = "";
  };
  return [picker, h("button.small", { type: "button", onclick: () => picker.click() }, "Add a folder")];
}

async function droppedFiles(items) {
  // The items can only be read before the first `await`.
  const dropped = [...items]
    .filter(({ kind }) => kind === "file")
    .map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const files = dropped.map(({ entry, file }) => (entry?.isDirectory ? filesIn(entry) : file));
  return (await Promise.all(files)).flat();
}

async function filesIn(entry) {
  if (entry.isFile) return [renamed(await new Promise(entry.file.bind(entry)), entry.fullPath.slice(1))];
  const [reader, entries] = [entry.createReader(), []];
  // A folder is listed in batches, of which the last is empty.
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length;) {
    entries.push(...batch);
  }
  return (await Promise.all(entries.map(filesIn))).flat();
}

const renamed = (file, path) => new File([file], path, { type: file.type, lastModified: file.lastModified });
