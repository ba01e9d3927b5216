"use strict";
const { layers, sentences, noValue } = JSON.parse(document.getElementById("data").textContent);
const text = document.getElementById("text");
const tip = document.getElementById("tip");
const columns = [".predicted span", ".recorded span"]
  .map((words) => [...text.querySelectorAll(words)])
  .filter((words) => words.length);
const placeOf = new Map(columns.flatMap((words) => words.map((word, place) => [word, place])));
let shown = Number(document.querySelector("#measures :checked").value);
let current = null;

function paint() {
  columns.forEach((words, column) => {
    const shades = layers[shown].sides[column]?.shades;
    words.forEach((word, place) => (word.className = "s" + (shades?.[place] ?? noValue)));
  });
  document.querySelectorAll(".legends").forEach((legend, at) => (legend.hidden = at !== shown));
}

function valueOf(side, place) {
  if (!side || Number(side.shades[place]) === noValue) return "–";
  return (side.scaled[place] / 10 ** side.digits).toFixed(side.digits) + side.suffix;
}

function valuesTable(word) {
  const table = document.createElement("table");
  const addRow = (cells) => {
    const row = table.insertRow();
    cells.forEach((cell) => (row.insertCell().textContent = cell));
    return row;
  };
  table.createCaption().textContent = word.textContent.slice(0, 80);
  if (columns.length > 1) addRow(["", "predicted", "recorded"]);
  layers.forEach(({ measure, sides }, at) => {
    const values = columns.map((_, column) => valueOf(sides[column], placeOf.get(word)));
    addRow([measure, ...values]).classList.toggle("shown", at === shown);
  });
  return table;
}

// Show a word's values and outline it in both columns; anything but a word clears them.
function describe(word) {
  const outline = (on) =>
    columns.forEach((words) => words[placeOf.get(current)]?.toggleAttribute("data-current", on));
  outline(false);
  current = placeOf.has(word) ? word : null;
  outline(true);
  tip.hidden = !current;
  if (!current) return;
  tip.replaceChildren(valuesTable(word));
  placeTip();
}

function placeTip() {
  const box = current.getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  const left = (box.left + box.right - tip.offsetWidth) / 2;
  const below = box.bottom + 8 + tip.offsetHeight <= clientHeight;
  tip.style.left = Math.max(8, Math.min(left, clientWidth - tip.offsetWidth - 8)) + "px";
  tip.style.top = (below ? box.bottom + 8 : box.top - 8 - tip.offsetHeight) + "px";
}

// One word at a time is a tab stop, so that Tab can leave a chapter as well as enter it.
let tabStop = columns[0][0];
function makeTabStop(word) {
  const previous = tabStop;
  tabStop = word;
  word.tabIndex = 0;
  word.setAttribute("aria-describedby", "tip");
  return previous;
}
makeTabStop(tabStop);

function focusWord(word) {
  const previous = makeTabStop(word);
  word.focus();
  describe(word);
  if (previous === word) return;
  previous.removeAttribute("tabindex");
  previous.removeAttribute("aria-describedby");
}

function placeAfter(key, place, forwards) {
  if (key === "ArrowRight") return place + forwards;
  if (key === "ArrowLeft") return place - forwards;
  if (key === "ArrowDown") return sentences.find((first) => first > place);
  if (key === "ArrowUp") return sentences.findLast((first) => first < place);
  if (key === "Home") return 0;
  if (key === "End") return columns[0].length - 1;
}

document.getElementById("measures").addEventListener("change", ({ target }) => {
  shown = Number(target.value);
  paint();
  describe(current);
});
text.addEventListener("pointermove", ({ target }) => target !== current && describe(target));
text.addEventListener("pointerleave", () => describe(document.activeElement));
text.addEventListener("focusin", ({ target }) => describe(target));
text.addEventListener("focusout", () => describe(null));
text.addEventListener("click", ({ target }) => placeOf.has(target) && focusWord(target));
text.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const forwards = getComputedStyle(event.target).direction === "rtl" ? -1 : 1;
  const word = columns[0][placeAfter(event.key, placeOf.get(event.target), forwards)];
  if (!word) return;
  event.preventDefault();
  focusWord(word);
});
addEventListener("keydown", ({ key }) => key === "Escape" && describe(null));
addEventListener("scroll", () => current && placeTip(), { passive: true });
document.querySelectorAll("#hardest button").forEach((button) =>
  button.addEventListener("click", () => {
    const first = Number(button.dataset.first);
    const words = columns[0].slice(first, first + Number(button.dataset.words));
    text.querySelectorAll("[data-picked]").forEach((word) => delete word.dataset.picked);
    words.forEach((word) => (word.dataset.picked = ""));
    words[0].scrollIntoView({ block: "center" });
    focusWord(words[0]);
  }),
);
