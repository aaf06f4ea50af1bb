// Lays out the page from its two blocks of data. Text enters it only as text nodes, never as markup.
"use strict";

const data = (id) => JSON.parse(document.getElementById(id).textContent);
const summary = data("summary");
const pictures = data("pictures");
const { series } = pictures;
const flat = pictures.planes.length === 1;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const note = (...children) => html("p", { class: "note" }, ...children);
const list = (texts) => texts.length > 0 && html("ul", {}, texts.map((text) => html("li", {}, text)));
const section = (id, title, ...children) => html("section", { id }, html("h2", {}, title), ...children);
const bar = (share) => html("div", { class: "bar" }, html("div", { style: `width: ${100 * share}%` }));
const table = (headings, rows) =>
  html("table", {}, headings.length > 0 && html("tr", {}, headings.map((text) => html("th", {}, text))),
    rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell)))));

const digits = (value, count = 3) => (value === null ? "none" : String(Number(value.toPrecision(count))));
const percent = (share) => `${digits(100 * share, share < 0.1 ? 2 : 3)}%`;
const seconds = (value) => `${value.toFixed(value < 10 ? 3 : 1)} s`;
const fileName = (path) => path.split("/").filter(Boolean).pop();
const stageName = (stage, number) => `Stage ${number}: ${stage.name ?? fileName(stage.parameter_file)}`;

function verdict() {
  const { evidence, landmarks, labels, inputs } = summary;
  const figures = [
    landmarks && ["Mean landmark error", `${digits(landmarks.before.mean)} → ${digits(landmarks.after.mean)}`],
    labels && ["Mean Dice", `${labels.before.toFixed(3)} → ${labels.after.toFixed(3)}`],
    evidence && ["Agreement (chance is 0)", evidence.agreement?.toFixed(2) ?? "none"],
    evidence && ["Overlap", `${(100 * evidence.overlap).toFixed(0)}%`],
    evidence && ["Folded", percent(evidence.folded)],
    evidence?.least_jacobian !== undefined &&
      ["Jacobian", `${digits(evidence.least_jacobian)} to ${digits(evidence.greatest_jacobian)}`],
    summary.smoothness && ["Smoothness", digits(summary.smoothness)],
    evidence && ["Scale", `${evidence.least_scale.toFixed(2)} to ${evidence.greatest_scale.toFixed(2)}`],
    evidence && evidence.late_motion !== null && ["Late motion", `${evidence.late_motion.toFixed(2)} voxels`],
    ["Time", seconds(summary.seconds)],
  ];
  return [
    note(series ? `The frames of ${fileName(inputs.moving.path) ?? "a series"}`
      : `${fileName(inputs.moving.path) ?? "The moving image"} onto ${fileName(inputs.fixed.path) ?? "the fixed image"}`),
    list(summary.notes ?? []),
    list(summary.reasons),
    html("dl", {}, figures.filter(Boolean).map(([name, value]) =>
      html("div", {}, html("dt", {}, name), html("dd", {}, value)))),
  ];
}

// One picture for each plane, all at one scale.
function row(title, layersOf, ...below) {
  const figures = pictures.planes.map((plane) =>
    html("figure", { style: `flex: ${plane.width} 1 0; max-width: ${1.5 * plane.width}px` },
      html("div", { class: "plane", style: `aspect-ratio: ${plane.width} / ${plane.height}` }, layersOf(plane)),
      html("figcaption", {}, plane.name)));
  return html("div", {}, html("h3", {}, title), html("div", { class: "row" }, figures), ...below);
}
const rows = (...children) => html("div", { class: flat ? "rows flat" : "rows" }, ...children);

function comparison() {
  const modes = {
    overlay: "Fixed is magenta and moving is green. Where both are equally bright, the picture is grey.",
    checkerboard: "The squares alternate between fixed and moving. Edges should run on across them.",
    slider: "Fixed is on the left of the line, and moving on its right.",
  };
  const layer = (role, src) => html("div", { class: `layer ${role}` }, html("img", { src, alt: `${role} image` }));
  const pair = (title, key) => row(title, (plane) => [layer("fixed", plane.fixed), layer("moving", plane[key])]);
  const buttons = Object.keys(modes).map((mode) =>
    html("button", { value: mode }, mode[0].toUpperCase() + mode.slice(1)));
  const slider = html("input", { type: "range", value: 50, step: "any", "aria-label": "Position of the line" });
  const legend = note();
  const whole = section("comparison", "Before and after",
    series && note(`Frame ${series.frame} fits worst. It is shown as moving, and frame ${series.neighbour}, aligned, as fixed.`),
    html("div", { class: "controls" }, buttons, slider), legend,
    rows(pair("Before", "before"), pictures.planes[0].after && pair("After", "after")));

  const show = (mode) => {
    whole.dataset.mode = mode;
    legend.textContent = modes[mode];
    for (const button of buttons) button.setAttribute("aria-pressed", button.value === mode);
  };
  const split = () => whole.style.setProperty("--split", `${slider.value}%`);
  for (const button of buttons) button.addEventListener("click", () => show(button.value));
  slider.addEventListener("input", split);
  for (const plane of whole.querySelectorAll(".plane")) {
    plane.addEventListener("pointermove", (event) => {
      slider.value = (100 * (event.clientX - plane.getBoundingClientRect().left)) / plane.clientWidth;
      split();
    });
  }
  show("overlay");
  split();
  return whole;
}

function deformation() {
  if (!pictures.planes[0].jacobian) return null;
  const { jacobian_centre: centre, jacobian_span: span } = pictures;
  const mark = (kind) => html("span", { class: kind });
  const grid = (plane) => [
    html("img", { class: "backdrop", src: plane.fixed, alt: "" }),
    svg("svg", { viewBox: `0 0 ${plane.width} ${plane.height}` }, svg("path", { d: plane.grid })),
  ];
  const jacobian = (plane) => [
    html("img", { src: plane.fixed, alt: "" }),
    html("img", { class: "jacobian", src: plane.jacobian, alt: "Jacobian determinant" }),
  ];
  return section("deformation", "Deformation", rows(
    row("Grid", grid, note("Where a regular grid on the fixed image goes, without the overall turn and shift.")),
    row("Jacobian determinant", jacobian,
      note(digits(centre / span), mark("ramp shrunk"), digits(centre), mark("ramp grown"), digits(centre * span),
        mark("swatch"), "folded"),
      note("Above 1, a region is larger in the moving image than in the fixed one."))));
}

function scores() {
  const { landmarks, labels } = summary;
  if (!landmarks && !labels) return null;
  const distances = (name, { mean, median, largest }) => [name, digits(mean), digits(median), digits(largest)];
  const mostRows = 500;
  const worst = labels && [...labels.each].sort((a, b) => a.after - b.after).slice(0, mostRows);
  return section("scores", "Accuracy", html("div", { class: "tables" },
    landmarks && html("div", {}, html("h3", {}, `Error at ${landmarks.count} landmarks`),
      table(["", "Mean", "Median", "Largest"], [distances("Before", landmarks.before), distances("After", landmarks.after)]),
      note("In the images' unit, which is usually the millimetre.")),
    labels && html("div", {}, html("h3", {}, `Dice of ${labels.each.length} labels, the worst first`),
      html("div", { class: "scrolls" }, table(["Label", "Before", "After", ""],
        worst.map((each) => [String(each.label), each.before.toFixed(3), each.after.toFixed(3), bar(each.after)]))),
      labels.each.length > mostRows && note("summary.json has the others."))));
}

function curve(level, number) {
  const [width, height, left, margin] = [260, 110, 62, 12];
  const values = level.curve.filter((value) => value !== null);
  const [least, greatest] = [Math.min(...values), Math.max(...values)];
  const x = (i) => left + ((width - left - margin) * i) / Math.max(1, values.length - 1);
  const y = (value) => margin + (height - 2 * margin) * ((greatest - value) / (greatest - least) || 0);
  const label = (value) => svg("text", { x: left - 6, y: y(value) + 3, "text-anchor": "end" }, digits(value, 4));
  return html("figure", {},
    svg("svg", { viewBox: `0 0 ${width} ${height}` }, values.length > 0 && [
      svg("polyline", { points: values.map((value, i) => `${x(i)},${y(value)}`).join(" ") }),
      svg("circle", { cx: x(values.length - 1), cy: y(values.at(-1)), r: 2.5 }),
      label(greatest), least < greatest && label(least)]),
    html("figcaption", { title: level.stop_reason }, `Level ${number}: ${level.iterations} iterations, ${level.device}`));
}

function motion() {
  if (!series) return null;
  const [names, ...frames] = series.motion.trim().split("\n").map((line) => line.split(","));
  const column = (name) => frames.map((cells) => Number(cells[names.indexOf(name)]));
  const chart = (title, ...columns) => {
    const [width, height, left, margin] = [260, 110, 46, 12];
    const lines = columns.map(column);
    const least = lines.flat().reduce((a, b) => Math.min(a, b));
    const greatest = lines.flat().reduce((a, b) => Math.max(a, b));
    const x = (i) => left + ((width - left - margin) * i) / Math.max(1, frames.length - 1);
    const y = (value) => margin + (height - 2 * margin) * ((greatest - value) / (greatest - least) || 0);
    const label = (value) => svg("text", { x: left - 6, y: y(value) + 3, "text-anchor": "end" }, digits(value));
    return html("figure", {},
      svg("svg", { viewBox: `0 0 ${width} ${height}` },
        lines.map((values, line) =>
          svg("polyline", { class: `line${line}`, points: values.map((value, i) => `${x(i)},${y(value)}`).join(" ") })),
        label(greatest), least < greatest && label(least)),
      html("figcaption", {}, title));
  };
  const inPlane = ["shift_z", "degrees_x", "degrees_y"].every((name) => column(name).every((value) => value === 0));
  const cuts = (title, key) => html("div", { class: "cuts" }, html("h3", {}, title), html("div", { class: "row" },
    series.cuts.map((cut) => html("figure", { style: "flex: 1 1 0" },
      html("img", { src: cut[key], alt: `a cut ${key}` }), html("figcaption", {}, cut.name)))));
  return section("motion", "Motion", note(`Frames 0 to ${frames.length - 1}, from left to right. motion.csv has the numbers.`),
    html("div", { class: "curves" },
      inPlane ? chart("Shift: x blue, y red", "shift_x", "shift_y")
        : chart("Shift: x blue, y red, z green", "shift_x", "shift_y", "shift_z"),
      inPlane ? chart("Turn, in degrees", "degrees_z")
        : chart("Degrees about x blue, y red, z green", "degrees_x", "degrees_y", "degrees_z"),
      chart("Displacement from the frame before", "displacement_from_previous"),
      chart("Correlation: after blue, before red", "correlation_after", "correlation_before")),
    cuts("Before", "before"), cuts("After", "after"),
    note("Each row is the middle line of one frame, with frame 0 at the top. Edges should run on smoothly."));
}

function convergence() {
  const stages = summary.stages.flatMap((stage, number) =>
    stage.levels.some((level) => level.curve.length > 0)
      ? [html("h3", {}, stageName(stage, number)), html("div", { class: "curves" }, stage.levels.map(curve))] : []);
  return stages.length > 0 && section("convergence", "Convergence",
    note("The metric, which is minimised, by iteration. Each level has its own scale. Random samples make it noisy."),
    stages);
}

function time() {
  const { cpu, opencl } = summary;
  const timed = (value) => [seconds(value), bar(value / summary.seconds)];
  const device = opencl ? `${opencl.name} (OpenCL, ${opencl.type})` : `CPU, ${cpu.instruction_set}, ${cpu.threads} threads`;
  return section("time", "Time and device", html("p", {}, `${device}: ${summary.device_reason}`),
    list(summary.fallbacks.map(({ operation, reason }) => `${operation} ran on the CPU: ${reason}`)),
    html("div", { class: "tables" },
      table(["Phase", "Time", ""], Object.entries(summary.phase_seconds).map(([name, value]) => [name, ...timed(value)])),
      table(["Part", "Device", "Time", ""], [
        ...summary.stages.map((stage, number) => [stageName(stage, number), stage.device, ...timed(stage.seconds)]),
        ...summary.outputs.map((output) => [output.name, output.device, "", ""])])));
}

function files() {
  const { fixed, moving } = summary.inputs;
  return section("files", "Files", table([], [
    ["Fixed", fixed.path], ["Moving", moving.path],
    ...summary.stages.filter((stage) => stage.parameter_file).map((stage) => ["Parameters", stage.parameter_file]),
    ["Transform", summary.transform ?? "not saved"]]), note(`voxwarp ${summary.voxwarp_version}`));
}

fill(document.getElementById("verdict"), {}, verdict());
fill(document.querySelector("main"), {}, [
  summary.warnings.length > 0 && section("warnings", "Warnings", list(summary.warnings)),
  motion(), comparison(), scores(), deformation(), convergence(), time(), files()]);
