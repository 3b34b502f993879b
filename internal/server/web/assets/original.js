// Keeps the file that the user chose in this tab only, and patches it here. The
// server never stores it, so this is how its credential references come back.

import { applyPatch, findOriginal, readText } from "./patch.js";

/** @typedef {{text: string} | {address: string}} Original */

const pendingKey = "original:pending";

/**
 * @param {ParentNode} parent
 * @param {string} selector
 */
const one = (parent, selector) => /** @type {HTMLElement | null} */ (parent.querySelector(selector));

/**
 * @param {string} key
 * @param {Original} original
 */
function keep(key, original) {
  try {
    sessionStorage.setItem(key, JSON.stringify(original));
  } catch {
    // The tab's storage is full. The download will ask for the file.
  }
}

/** @param {HTMLFormElement} form */
function watchUpload(form) {
  const picker = /** @type {HTMLInputElement} */ (form.elements.namedItem("file"));
  const pasted = /** @type {HTMLTextAreaElement} */ (form.elements.namedItem("text"));
  const limit = Number(form.dataset.upload);
  sessionStorage.removeItem(pendingKey);
  const send = async () => {
    const file = picker.files?.[0] ?? new Blob([pasted.value]);
    if (file.size > limit) {
      picker.value = "";
      one(form, "[data-message]")?.replaceChildren("That export is over the limit. Remove its pinned data in n8n, or use the command line.");
      return;
    }
    keep(pendingKey, { text: await readText(file) });
    form.submit();
  };
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send();
  });
  picker.addEventListener("change", () => picker.files?.length && send());
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      const { dataTransfer } = /** @type {DragEvent} */ (event);
      if (!dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("dragging", type === "dragover");
      if (type !== "drop") return;
      picker.files = dataTransfer.files;
      if (picker.files.length === 1) return void send();
      picker.value = "";
      one(form, "[data-message]")?.replaceChildren("Drop one file at a time. The command line's scan takes a whole folder.");
    });
  }
}

/**
 * Ties the upload to the workflow that the server made of it.
 * @param {HTMLElement} page
 */
function adopt(page) {
  const key = `original:${page.dataset.imported}`;
  const pending = sessionStorage.getItem(pendingKey);
  sessionStorage.removeItem(pendingKey);
  if (location.hash === "#demo") keep(key, { address: page.dataset.demo ?? "" });
  else if (location.hash !== "#imported") return;
  else if (pending) keep(key, JSON.parse(pending));
  history.replaceState(null, "", location.pathname);
}

/** @param {string} [address] */
async function fetchText(address = "") {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return response.text();
}

/** @param {unknown} workflow */
function save(workflow) {
  const href = URL.createObjectURL(new Blob([`${JSON.stringify(workflow, null, 2)}\n`], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: "workflow.json" }).click();
}

/** @param {HTMLElement} root */
function watchHandover(root) {
  const key = `original:${root.dataset.handover}`;
  const picker = /** @type {HTMLInputElement} */ (root.querySelector("input"));
  /** @param {string} problem is empty if there is none */
  const ask = (problem) => {
    one(root, "[data-ask]")?.toggleAttribute("hidden", problem === "");
    one(root, "[data-message]")?.replaceChildren(problem);
  };
  /** @param {() => Promise<void>} action */
  const guarded = (action) => () => action().catch((error) => ask(`The download failed: ${error.message}. Reload this page and try again.`));
  /** @param {Original | null} kept */
  const patch = async (kept) => {
    if (!kept) return ask("This tab no longer has your original file.");
    const [source, repair] = (await Promise.all([fetchText(root.dataset.source), fetchText(root.dataset.patch)])).map((text) => JSON.parse(text));
    const original = findOriginal("text" in kept ? kept.text : await fetchText(kept.address), repair.pointer, source.document);
    if (!original) return ask("That is not the workflow that was repaired. If you have edited it since, import it again.");
    keep(key, kept);
    save(applyPatch(original, repair.patch));
    ask("");
  };
  one(root, "[data-download]")?.addEventListener("click", guarded(() => patch(JSON.parse(sessionStorage.getItem(key) ?? "null"))));
  one(root, "[data-stripped]")?.addEventListener("click", guarded(async () => save(JSON.parse(await fetchText(root.dataset.patch)).document)));
  picker.addEventListener("change", guarded(async () => patch(picker.files?.[0] ? { text: await readText(picker.files[0]) } : null)));
}

const [upload, imported, handover] = ["upload", "imported", "handover"].map((name) => one(document, `[data-${name}]`));
if (upload instanceof HTMLFormElement) watchUpload(upload);
if (imported) adopt(imported);
if (handover) watchHandover(handover);
