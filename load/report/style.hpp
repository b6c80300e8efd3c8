#pragma once

#include <string_view>

namespace weir::load {

/// The report's style sheet. Its colours stay apart for colour-blind readers.
inline constexpr std::string_view kReportStyle = R"css(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2330; --faint: #5c6779;
  --rule: #e1e5eb; --blue: #1f6fd0; --orange: #d9700f; --grey: #bcc5d2; --good: #17794a; --bad: #c22f2f }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #12161d; --card: #1b212b; --ink: #e5e9f0; --faint: #9ba7b8; --rule: #2d3644;
    --blue: #62a8ff; --orange: #f0983e; --grey: #525e70; --good: #58cf93; --bad: #ff8080 } }
* { box-sizing: border-box }
body { max-width: 1120px; margin: 0 auto; padding: 28px 20px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0 0 4px; font-size: 23px }
h2 { margin: 0 auto 8px 0; font-size: 14px }
code { color: var(--faint); font: 12.5px ui-monospace, monospace }
p, ul { margin: 8px 0 0; padding: 0; list-style: none }
.note { color: var(--faint); font-size: 12px }
.tiles, main { display: grid; gap: 12px; margin-top: 12px }
.tiles { grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); margin-top: 18px }
main { grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)); grid-auto-flow: dense }
.tile, figure, section, li { margin: 0; padding: 12px 16px; min-width: 0; background: var(--card);
  border: 1px solid var(--rule); border-radius: 8px; break-inside: avoid }
.tile { color: var(--faint); font-size: 12px }
.tile b { display: block; color: var(--ink); font-size: 24px }
li { margin-top: 6px; padding: 7px 16px; border-left: 4px solid var(--tone) }
li b { margin-right: 10px; color: var(--tone) }
.Held { --tone: var(--good) } .Missed { --tone: var(--bad) } .Warning { --tone: var(--orange) }
.wide { grid-column: 1 / -1 }
.scroll { overflow-x: auto }
figcaption { display: flex; flex-wrap: wrap; gap: 0 14px; color: var(--faint); font-size: 12px }
figcaption h2 { color: var(--ink) }
.key::before { content: ""; display: inline-block; width: 14px; margin-right: 5px; vertical-align: 4px;
  border-top: 3px solid var(--tone) }
.plan { --tone: var(--grey) } .sent { --tone: var(--orange) } .done { --tone: var(--blue) }
svg { display: block; width: 100%; margin: auto; font-size: 11px }
.chart text, .type { fill: var(--faint) }
.grid { stroke: var(--rule) }
.series { fill: var(--tone) }
polyline { fill: none; stroke: var(--tone); stroke-width: 1.6; stroke-linejoin: round }
.plan polyline { stroke-width: 5 }
.edge { fill: none; stroke: var(--faint); stroke-width: 1.2 }
.arrow { marker-end: url(#tip) } .back { stroke-dasharray: 4 3 } marker { fill: var(--faint) }
.box { fill: var(--ink); text-anchor: middle }
.box rect { fill: var(--orange); stroke: var(--grey) } .box .ground { fill: var(--card) }
.id { font-size: 12px; font-weight: 600 } .type { font-size: 10px }
table { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th { color: var(--faint); font-weight: 400; white-space: nowrap }
th, td { padding: 3px 14px 3px 0; border-bottom: 1px solid var(--rule); text-align: left }
tr:last-child td { border: 0 }
.bars td:first-child { min-width: 4em }
.bars td + td, .bars th + th { text-align: right; white-space: nowrap }
.bars td:last-child { width: 28%; padding-right: 0 }
.bars div { height: 9px; border-radius: 2px; background: var(--blue); print-color-adjust: exact }
.facts td:first-child { width: 30%; color: var(--faint) }
)css";

}  // namespace weir::load
