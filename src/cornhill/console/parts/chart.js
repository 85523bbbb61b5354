// Charts, drawn by plotly.js, which is fetched when the first one is opened.
// Amounts reach it as text. It makes floats of them only to place pixels.

import { h } from "../lib/dom.js";
import { Refusal } from "../lib/http.js";

const OPTIONS = { displayModeBar: false, showTips: false, doubleClick: "reset" };
const COLOURS = ["up", "down", "accent", "wary", "text", "quiet", "line", "raised"];

let loading;

/** `plot` turns data and the theme's colours into `traces` and a `layout`. */
export function chart(signal, label, plot) {
  const node = h(".chart", { role: "img", ariaLabel: label });
  let latest;

  async function draw() {
    const plotly = await loadPlotly();
    if (signal.aborted || !latest || !node.clientWidth) return;
    const colours = themeColours();
    const { traces, layout } = plot(latest, colours);
    node.classList.toggle("blank", traces.length === 0);
    await plotly.react(node, traces, styled(layout, colours, node), OPTIONS);
  }

  /** Resolves once it is drawn. The same data is not drawn twice. */
  async function show(data) {
    await loadPlotly();
    if (JSON.stringify(data) === JSON.stringify(latest)) return;
    latest = data;
    await draw();
  }

  const redraw = () => latest && draw();
  const sizes = new ResizeObserver(redraw);
  sizes.observe(node);
  window.addEventListener("themechange", redraw, { signal });
  signal.addEventListener("abort", () => {
    sizes.disconnect();
    window.Plotly?.purge(node);
  });
  return { node, show };
}

function styled(layout, colours, node) {
  const lines = { gridcolor: colours.line, zerolinecolor: colours.line, automargin: true };
  return {
    width: node.clientWidth,
    height: node.clientHeight,
    margin: { l: 12, r: 12, t: 12, b: 28 },
    font: { family: getComputedStyle(node).fontFamily, size: 11, color: colours.quiet },
    hoverlabel: {
      bgcolor: colours.raised,
      bordercolor: colours.line,
      font: { color: colours.text },
    },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    dragmode: false,
    ...layout,
    xaxis: { ...lines, ...layout.xaxis },
    yaxis: { ...lines, side: "right", type: "linear", tickformat: ",~f", ...layout.yaxis },
  };
}

function themeColours() {
  const probe = document.body.appendChild(h("span"));
  const resolved = (name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  };
  const colours = Object.fromEntries(COLOURS.map(resolved));
  probe.remove();
  return colours;
}

export const faded = (colour, alpha) => colour.replace(")", `, ${alpha})`).replace("rgb", "rgba");

function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    // It would add inline styles to the head, which the security policy forbids. This element
    // stops its own, and panels.css has the rules that matter. Those for its maps are dropped.
    document.head.append(h("meta.no-inline-styles", { id: "plotly.js-style-global" }));
    document.head.appendChild = (style) => style;
    const onerror = () => {
      loading = undefined;
      reject(new Refusal({ title: "The chart library did not load" }));
    };
    const onload = () => resolve(window.Plotly);
    document.head.append(h("script", { src: "/console/plotly.js", onload, onerror }));
  }).finally(() => delete document.head.appendChild);
  return loading;
}
