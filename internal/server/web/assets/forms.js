// Keeps unsaved edits over a reload, and follows a job until it is done.

// A page that answered a form becomes a plain page, so a reload sends nothing again.
history.replaceState(null, "", location.href);

// A page that the back button takes from memory may show an approval that is gone, or data that is deleted.
addEventListener("pageshow", (event) => event.persisted && location.reload());

/** @param {HTMLFormElement} form */
function fieldsOf(form) {
  const fields = /** @type {NodeListOf<HTMLInputElement>} */ (form.querySelectorAll("[name]:not([type=hidden], button)"));
  return [...fields];
}

/** @param {HTMLFormElement} form */
function keepDraft(form) {
  const key = `draft:${form.dataset.draft}`;
  const announce = () => form.querySelector("[data-unsaved]")?.replaceChildren("You have unsaved edits.");
  /** @type {Record<string, string | boolean> | null} */
  const draft = JSON.parse(sessionStorage.getItem(key) ?? "null");
  if (draft) announce();
  for (const field of fieldsOf(form)) {
    const kept = draft?.[field.name];
    if (typeof kept === "boolean") field.checked = kept;
    else if (kept !== undefined) field.value = kept;
  }
  form.addEventListener("input", () => {
    const entries = fieldsOf(form).map((field) => [field.name, field.type === "checkbox" ? field.checked : field.value]);
    announce();
    sessionStorage.setItem(key, JSON.stringify(Object.fromEntries(entries)));
  });
  // The server sends a refused form back as it was, so the draft has done its work.
  form.addEventListener("submit", () => sessionStorage.removeItem(key));
}

/** @param {HTMLElement} panel */
function followJob(panel) {
  const events = new EventSource(panel.dataset.job ?? "");
  const reload = () => {
    events.close();
    location.reload();
  };
  events.addEventListener("progress", (event) => {
    /** @type {{status: string, progress: {schedules: number, faults: number, stage?: string}}} */
    const { status, progress } = JSON.parse(event.data);
    const searched = `${progress.schedules.toLocaleString("en")} schedules searched, with up to ${progress.faults} ${progress.faults === 1 ? "fault" : "faults"} each`;
    panel.querySelector("[data-progress]")?.replaceChildren(status === "queued" ? "Waiting for a worker" : progress.schedules > 0 ? searched : progress.stage || "Running");
  });
  events.addEventListener("done", reload);
  // A stream that the server refuses is not opened again; the page then says why.
  events.addEventListener("error", () => events.readyState === EventSource.CLOSED && setTimeout(reload, 2000));
}

for (const form of document.forms) {
  if (form.dataset.draft) keepDraft(form);
  if ("forget" in form.dataset) form.addEventListener("submit", () => sessionStorage.clear());
}
for (const panel of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-job]"))) followJob(panel);
