// Writing to the page. Everything goes in as text, never as markup.

export const $ = (selector) => document.querySelector(selector);

/** Leaves an element alone if it already says this, which keeps a reader's selection. */
export function write(element, text, className = element.className) {
  if (element.textContent !== text) element.textContent = text;
  if (element.className !== className) element.className = className;
}

export function create(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Make `body` show `rows`. A row has `cells` of [text, class], and perhaps a `venue`. */
export function fill(body, rows) {
  while (body.rows.length > rows.length) body.deleteRow(-1);
  rows.forEach(({ cells, venue = "" }, at) => {
    const row = body.rows[at] ?? body.insertRow();
    row.dataset.venue = venue;
    cells.forEach(([text, className = ""], column) => {
      write(row.cells[column] ?? row.insertCell(), text, className);
    });
  });
}

export const utc = (timeMs) => new Date(timeMs).toISOString().slice(11, 19);
