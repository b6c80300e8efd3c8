// Runs at the end of a report, and replaces it with a verdict. See in_browser.sh.
const expected = document.currentScript.dataset;
const faults = [];
const require = (holds, fault) => holds || faults.push(fault);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const box = (element) => element.getBoundingClientRect();

function within(inner, outer) {
  const [a, b] = [box(inner), box(outer)];
  return a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
}

function anyOverlap(elements) {
  const boxes = elements.map(box);
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return boxes.some((a, i) => boxes.slice(i + 1).some((b) => overlap(a, b)));
}

require(document.body.innerText.includes(expected.text), "its text is missing");
require(!/\b(nan|inf)\b/i.test(document.querySelector("main").innerHTML), "a figure is no number");
require(all("script").length === 1 && all("img, i").length === 0, "text became markup");
require(all("[src], [href], link").length === 0, "it refers to another file");
require(document.documentElement.scrollWidth <= innerWidth, "it is wider than the window");

require(all(".chart").length === Number(expected.charts), "a chart is missing");
for (const chart of all(".chart")) {
  const name = chart.getAttribute("aria-label");
  const lines = all("polyline", chart);
  require(lines.length > 0 && lines.every((line) => line.points.length > 0), `${name}: no points`);
  require(lines.every((line) => getComputedStyle(line).stroke !== "none"), `${name}: no colour`);
  require(all("polyline, text", chart).every((part) => within(part, chart)), `${name}: cut off`);
  require(!anyOverlap(all("text", chart)), `${name}: labels overlap`);
}

require(all(".box").length === Number(expected.operators), "an operator is missing");
require(!anyOverlap(all(".box")), "operators overlap");
for (const operator of faults.length ? [] : all(".box")) {
  const frame = operator.querySelector("rect");
  require(within(operator, operator.ownerSVGElement), "an operator is cut off");
  require(all("text", operator).every((text) => within(text, frame)), "a name leaves its box");
}

document.body.textContent = `verdict: ${faults.join("; ") || "good"}`;
