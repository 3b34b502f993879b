// Sorts a table by the column whose heading is pressed.

const collator = new Intl.Collator("en", { numeric: true });

for (const table of /** @type {NodeListOf<HTMLTableElement>} */ (document.querySelectorAll("table[data-sortable]"))) {
  const headings = [...table.rows[0].cells];
  headings.forEach((heading, column) => {
    heading.querySelector("button")?.addEventListener("click", () => {
      const direction = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = direction > 0 ? "ascending" : "descending";
      /** @param {HTMLTableRowElement} row */
      const key = (row) => row.cells[column].dataset.rank ?? row.cells[column].textContent ?? "";
      const body = table.tBodies[0];
      body.append(...[...body.rows].sort((a, b) => direction * collator.compare(key(a), key(b))));
    });
  });
}
