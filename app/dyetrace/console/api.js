// The public API, and the key that it is called with.

const KEY_ITEM = "dyetrace.key";
const KEY_CHECK_MS = 30_000;
const BLOB_LIFE_MS = 60_000; // the browser has begun to save it by then

let own = null;

/** An HTTP error. Its status is 0 if there was no response. */
export class Refusal extends Error {
  constructor(status, { detail, errors = [] }) {
    super(detail);
    Object.assign(this, { status, errors });
  }
}

/** Fires `signout` when the key is given up or refused, with the reason as `detail`. */
export const session = new EventTarget();
export const me = () => own;
export const may = (...scopes) => scopes.some((scope) => own.scopes.includes(scope));
export const storedKey = () => sessionStorage.getItem(KEY_ITEM);

export async function signIn(key) {
  own = await json(await send("GET", "/v1/me", { key }));
  sessionStorage.setItem(KEY_ITEM, key);
}

export function signOut(reason) {
  own = null;
  sessionStorage.removeItem(KEY_ITEM);
  session.dispatchEvent(new CustomEvent("signout", { detail: reason }));
}

// An idle tab would otherwise go on showing links after its key was revoked. A hidden tab's timers are slowed.
const checkKey = () => own && get("/v1/me").catch(() => {}); // a 401 signs out, and other errors will pass
setInterval(checkKey, KEY_CHECK_MS);
document.addEventListener("visibilitychange", checkKey);

export const get = async (path, query) => json(await send("GET", path, { query }));
export const post = async (path, body, options) => json(await send("POST", path, { body, ...options }));
export const put = async (path, body) => json(await send("PUT", path, { body }));
export const patch = async (path, body) => json(await send("PATCH", path, { body }));
export const remove = (path, query) => send("DELETE", path, { query });

/** Post a form. A list is sent as several fields of one name, and an empty value not at all. */
export async function upload(path, fields, options) {
  const body = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat().filter(Boolean)) body.append(name, value);
  }
  return json(await send("POST", path, { body, ...options }));
}

export async function fetchFile(path, query) {
  const answer = await send("GET", path, { query });
  const disposition = answer.getResponseHeader("Content-Disposition") ?? "";
  const encoded = /filename\*=utf-8''([^;]+)/.exec(disposition)?.[1];
  const name = encoded ? decodeURIComponent(encoded) : /filename="([^"]+)"/.exec(disposition)?.[1];
  return new File([answer.response], name ?? "file", { type: answer.response.type });
}

/** Hand a file to the browser's downloads. A plain link could not carry the key. */
export function save(file, name = file.name) {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), BLOB_LIFE_MS);
}

export const download = async (path, query) => save(await fetchFile(path, query));

const json = async (answer) => (answer.status === 204 ? null : JSON.parse(await answer.response.text()));

// Not fetch(), which cannot tell how far an upload has come.
function send(
  method,
  path,
  { query = {}, body, key = storedKey(), idempotencyKey, onProgress, signal } = {},
) {
  const url = new URL(`.${path}`, document.baseURI); // a proxy may serve all this under a prefix
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const request = new XMLHttpRequest();
  request.open(method, url);
  request.responseType = "blob";
  request.setRequestHeader("Authorization", `Bearer ${key}`);
  if (idempotencyKey) request.setRequestHeader("Idempotency-Key", idempotencyKey);
  if (body instanceof FormData) {
    request.setRequestHeader("Prefer", "respond-async");
  } else if (body) {
    request.setRequestHeader("Content-Type", "application/json");
    body = JSON.stringify(body);
  }
  if (onProgress) request.upload.onprogress = (sent) => onProgress(sent.loaded / sent.total);
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => request.abort());
    request.onabort = () => reject(signal?.reason);
    request.onerror = () =>
      reject(new Refusal(0, { detail: "The service did not answer. Check the connection, and try again." }));
    request.onload = async () => (request.status < 400 ? resolve(request) : reject(await refusal(request)));
    request.send(body);
  });
}

async function refusal(answer) {
  const problem = await json(answer).catch(() => ({})); // a proxy's error page is no JSON
  const refused = new Refusal(answer.status, {
    detail: `The answer was error ${answer.status}.`,
    ...problem,
  });
  if (answer.status === 401 && own) signOut(refused);
  return refused;
}
