// Sorting, searching, paging, printing and downloads. A cell's text only ever reaches the page through textContent.
"use strict";

const ROWS_ADDED = 500;
// Pinned columns leave the rest of the screen to the numbers.
const MOST_PINNED = 0.62;
// These letters have no accent to strip.
const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe" };
const collator = new Intl.Collator(undefined, { numeric: true });

function save(name, content, type) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

// An interval sorts by its first number, and "<0.001" before 0.001.
function leadingNumber(text) {
  return /^<\d/.test(text) ? 0 : parseFloat(text.replaceAll(",", ""));
}

// Numbers come before words, and blanks come last, in either direction.
function sorted(rows, column, direction) {
  const keyed = rows.map((row) => {
    const text = row[column];
    const number = leadingNumber(text);
    const kind = text === "" ? 2 : Number.isNaN(number) ? 1 : 0;
    return { row, text, number, kind };
  });
  keyed.sort((a, b) => a.kind - b.kind || direction * (a.number - b.number || collator.compare(a.text, b.text)));
  return keyed.map((each) => each.row);
}

// Lower case and without accents, so that "muller" finds "Müller".
function plain(text) {
  const stripped = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  return stripped.replace(/[^ -~]/g, (letter) => PLAIN_LETTERS[letter] ?? letter);
}

// A whole number is found only as a whole: 5 is in "q05", and not in 15 or 0.5.
function patternFor(word) {
  const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return /^\d+$/.test(word) ? `(?<!\\d|\\d[.,])0*${word}(?![.,]?\\d)` : literal;
}

// The rows with an id that ends in this number: "5" or "question 5" finds 5 and s1q005.
function numbered(rows, words, headers) {
  const number = words.at(-1);
  if (!/^\d+$/.test(number)) return [];
  const id = new RegExp(`^\\S*${patternFor(number)}$`);
  const heading = words.slice(0, -1).join(" ");
  const isAsked = headers.map((each) => each.className !== "number" && ["", plain(each.textContent)].includes(heading));
  return rows.filter((row) => row.some((text, column) => isAsked[column] && id.test(text)));
}

// The rows that an id names or, failing that, those that hold every word.
function matching(rows, query, headers, baselines) {
  const words = plain(query).split(/\s+/).filter(Boolean);
  if (!words.length) return rows;
  const named = numbered(rows, words, headers);
  if (named.length) return named;
  const patterns = words.map((word) => new RegExp(patternFor(word)));
  return rows.filter((row) => {
    const text = plain(row.join("\n") + (baselines.has(row) ? "\nbaseline" : ""));
    return patterns.every((pattern) => pattern.test(text));
  });
}

// A row is named by its first column, and by its second if that is a name too or follows a rank.
function pinNames(table, [first, second]) {
  const room = MOST_PINNED * table.parentElement.clientWidth;
  const width = first.getBoundingClientRect().width;
  const isNamedTwice = second?.className === "name" || (first.className === "number" && second?.className === "prose");
  table.style.setProperty("--first-width", `${width}px`);
  table.classList.toggle("pins-first", width <= room);
  table.classList.toggle("pins-second", isNamedTwice && width + second.offsetWidth <= room);
}

function enliven(panel) {
  const data = JSON.parse(panel.querySelector("script").textContent);
  const baselines = new Set(data.baselines.map((number) => data.rows[number]));
  const table = panel.querySelector("table");
  const headers = [...panel.querySelectorAll("th")];
  const body = panel.querySelector("tbody");
  const search = panel.querySelector("input");
  const more = panel.querySelector(".more");
  const firstRows = body.rows.length;
  let rows = data.rows;
  let limit = firstRows;

  function lineFor(row) {
    const line = document.createElement("tr");
    line.classList.toggle("baseline", baselines.has(row));
    row.forEach((text, column) => {
      const cell = line.insertCell();
      cell.className = headers[column].className;
      cell.textContent = text;
    });
    return line;
  }

  function show(query = search.value, most = limit) {
    const found = matching(rows, query, headers, baselines);
    const shown = found.slice(0, most);
    body.replaceChildren();
    shown.forEach((row) => body.append(lineFor(row)));
    const total = found.length.toLocaleString("en");
    const count = `Showing ${shown.length.toLocaleString("en")} of ${total} ${query.trim() ? "matching rows" : "rows"}.`;
    const status = found.length ? count : "No row matches.";
    panel.querySelector("output").textContent = shown.length < rows.length ? status : "";
    more.hidden = shown.length === found.length;
  }

  headers.forEach((header, column) => {
    header.addEventListener("click", () => {
      const ascending = header.getAttribute("aria-sort") !== "ascending";
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      rows = sorted(data.rows, column, ascending ? 1 : -1);
      show();
    });
    // A real button would be left blank where the headings repeat on paper.
    header.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      header.click();
    });
  });
  search.addEventListener("input", () => {
    limit = firstRows;
    show();
  });
  more.addEventListener("click", () => {
    limit += ROWS_ADDED;
    show();
  });
  panel.querySelector(".download").addEventListener("click", () => save(data.file, data.csv, "text/csv"));
  addEventListener("beforeprint", () => show("", Infinity));
  addEventListener("afterprint", () => show());

  const sizes = new ResizeObserver(() => pinNames(table, headers));
  [table, table.parentElement].forEach((each) => sizes.observe(each));
}

function unfoldOnPaper() {
  let folded = [];
  addEventListener("beforeprint", () => {
    folded = [...document.querySelectorAll("details:not([open])")];
    folded.forEach((part) => (part.open = true));
  });
  addEventListener("afterprint", () => folded.forEach((part) => (part.open = false)));
}

function offerDownload(figure) {
  const button = figure.querySelector(".download");
  button.addEventListener("click", () => {
    const encoded = figure.querySelector("img").src.split(",")[1];
    const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
    save(button.dataset.file, bytes, "image/svg+xml");
  });
}

document.querySelectorAll("details.table").forEach(enliven);
document.querySelectorAll("figure").forEach(offerDownload);
unfoldOnPaper();
document.body.classList.add("live");
