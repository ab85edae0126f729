// The shapes of the map and the landscape, for one view.
const CELLS = JSON.parse(document.getElementById("cell-data").textContent);
const FLOOR = -1.15; // Height of the map; surfaces rise from 0 to 1.
const BACKDROP = 0.55; // Height of all cells' peak behind a state's.
const GROUND = [244, 245, 247];
const MOST_KEYS = 60;
const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const mix = (from, to, share) => from.map((value, i) => value + share * (to[i] - value));
const css = (color) => `rgb(${color.map(Math.round).join()})`;
const RAMP = ["#1f4b8c", "#5590c4", "#b0c7dc", "#f2a56b", "#bd1b12"].map(rgb);
const BY_SCORE = CELLS.score.map((_, cell) => cell).sort((a, b) => CELLS.score[a] - CELLS.score[b]);

function ramp(share) {
  const place = 4 * Math.min(1, Math.max(0, share));
  const step = Math.min(Math.floor(place), 3);
  return css(mix(RAMP[step], RAMP[step + 1], place - step));
}

function cellColor(cell, colorBy) {
  const [labels, [low, high]] = [CELLS.labels[colorBy], CELLS.limits];
  return labels ? (labels.colors[labels.codes[cell]] ?? "#cccccc") : ramp((CELLS.score[cell] - low) / (high - low || 1));
}

// The chosen surfaces are drawn as one, their upper envelope, coloured by those that are highest.
function surfaceTiles(layers) {
  const side = CELLS.layers[0].heights.length;
  const node = (index) => (2 * index) / (side - 0.5) - 1; // Every other node of the fitted grid.
  const isBackdrop = layers.map((layer) => layer === CELLS.layers[0] && layers.length > 1);
  const colors = layers.map((layer) => rgb(layer.color));
  const heights = (i, j) => layers.map((layer, k) => (layer.heights[i][j] / 1000) * (isBackdrop[k] ? BACKDROP : 1));
  const tiles = [];
  for (let i = 0; layers.length && i < side - 1; i++) {
    for (let j = 0; j < side - 1; j++) {
      const places = [[i, j], [i + 1, j], [i + 1, j + 1], [i, j + 1]];
      const corners = places.map(([a, b]) => [node(a), node(b), Math.max(...heights(a, b))]);
      const z = corners.map((corner) => corner[2]);
      const leads = heights(i, j).map((height, k) => (isBackdrop[k] ? 0.22 * z[0] : height) ** 3 + 1e-30);
      const total = leads.reduce((sum, lead) => sum + lead);
      const hue = [0, 1, 2].map((c) => leads.reduce((sum, lead, k) => sum + (lead / total) * colors[k][c], 0));
      const slope = [z[1] + z[2] - z[0] - z[3], z[2] + z[3] - z[0] - z[1]].map((rise) => (rise * side) / 5.2);
      tiles.push({ corners, slope, color: mix(GROUND, hue, 1 - Math.exp(-z[0] / 0.2)) });
    }
  }
  return tiles;
}

function camera({ azimuth, elevation, zoom, pan }, width, height) {
  const [cos, sin] = [Math.cos(azimuth), Math.sin(azimuth)];
  const [tilt, rise] = [Math.sin(elevation), Math.cos(elevation)];
  const span = 2 * (Math.abs(cos) + Math.abs(sin));
  const unit = zoom * Math.min(height / (span * tilt + 2.05 * rise + 0.25), width / (span + 0.1));
  const depth = (x, y) => x * sin + y * cos;
  const project = (x, y, z) => [
    width / 2 + unit * (x * cos - y * sin + pan[0]),
    height / 2 - unit * (depth(x, y) * tilt + (z + 0.15) * rise - pan[1]),
  ];
  return { cos, sin, unit, depth, project, isAbove: rise < 0.3 };
}

// Far tiles come first, lit from the viewer's left. The stroke closes the seams between them.
function surfaceShapes(tiles, { cos, sin, depth, project }) {
  const [lightX, lightY] = [-0.82 * cos - 0.57 * sin, 0.82 * sin - 0.57 * cos];
  tiles.sort((a, b) => depth(...b.corners[0]) - depth(...a.corners[0]));
  return tiles.map(({ corners, slope, color }) => {
    const light = (0.8 - lightX * slope[0] - lightY * slope[1]) / Math.hypot(1, ...slope) - 0.8;
    const lit = css(light < 0 ? mix(color, [0, 0, 0], -0.27 * light) : mix(color, [255, 255, 255], 0.5 * light));
    return { points: corners.map((corner) => project(...corner)), fill: lit, stroke: lit, line: 0.8 };
  });
}

function groundShapes(hasSurface, { cos, sin, project, isAbove }) {
  const square = [[-1, -1], [1, -1], [1, 1], [-1, 1]];
  const posts = square.map(([x, y]) => ({ points: [project(x, y, FLOOR), project(x, y, 0)], stroke: "#d5d8dc" }));
  const edge = isAbove ? 1.08 : 1.25;
  const [x, y] = project(sin >= 0 ? -edge : edge, 0, FLOOR);
  const name = (number, at) => ({ text: `${CELLS.basis} ${number}`, at, centred: true, fill: GREY });
  return [
    { points: square.map(([x, y]) => project(x, y, FLOOR)), fill: css(GROUND), stroke: "#d5d8dc" },
    ...(hasSurface ? posts : []),
    name(1, project(0, cos > 0 ? -edge : edge, FLOOR)),
    name(2, [Math.max(28, isAbove ? x - 20 : x), y]),
  ];
}

function cellShapes(colorBy, zoom, { unit, project }) {
  const place = (cell) => project(CELLS.x[cell] / 500 - 1, CELLS.y[cell] / 500 - 1, FLOOR);
  const crowding = Math.min(1, Math.max(0.5, Math.sqrt(1200 / CELLS.x.length)));
  const radius = Math.max(1.2, (unit / 70 / Math.sqrt(zoom)) * crowding);
  const dots = BY_SCORE.map((cell) => ({ cell, at: place(cell), radius, fill: cellColor(cell, colorBy) }));
  const marks = CELLS.roots.map(place).flatMap(([x, y]) => [
    { at: [x, y], radius: 8, stroke: "#fff", line: 6 },
    { at: [x, y], radius: 8, stroke: INK, line: 2.5 },
    { text: "Root", at: [x, y - 15], centred: true, fill: INK, stroke: "#fff", line: 6 },
  ]);
  return [...dots, ...marks];
}

// Keys flow into lines below the plot, and the colour bar follows them.
function legendShapes(layers, colorBy, width, top) {
  const labels = CELLS.labels[colorBy];
  const keys = layers.map(({ name, color }) => ({ name: `Density of ${name.replace("All", "all")}`, color }));
  const names = labels?.names ?? [];
  keys.push(...names.slice(0, MOST_KEYS).map((name, i) => ({ name, color: labels.colors[i], isDot: true })));
  if (names.length > MOST_KEYS) keys.push({ name: `and ${names.length - MOST_KEYS} more`, color: "#fff" });
  const shapes = [];
  let [x, y] = [8, top + 18];
  for (const { name, color, isDot } of keys) {
    const length = textWidth(name) + 32;
    if (x > 8 && x + length > width) [x, y] = [8, y + 20];
    shapes.push(isDot ? { at: [x + 5, y - 4], radius: 5, fill: color } : box(x, y - 10, 11, 11, color));
    shapes.push({ text: name, at: [x + 16, y], fill: INK });
    x += length;
  }
  if (!labels) {
    const left = width / 2 - 120;
    for (let step = 0; step < 60; step++) shapes.push(box(left + 4 * step, y + 10, 4.5, 10, ramp(step / 59)));
    const texts = [CELLS.limits[0].toPrecision(3), CELLS.scoreName, CELLS.limits[1].toPrecision(3)];
    shapes.push(...texts.map((text, i) => ({ text, at: [left + 120 * i, y + 36], centred: true, fill: GREY })));
    y += 36;
  }
  return { shapes, bottom: y + 10 };
}

function scene({ view, layers, tiles, colorBy }, width) {
  const plotHeight = Math.round(Math.min(width, Math.max(420, 0.62 * width)));
  const eye = camera(view, width, plotHeight);
  const [surface, cells] = [surfaceShapes(tiles, eye), cellShapes(colorBy, view.zoom, eye)];
  const legend = legendShapes(layers, colorBy, width, plotHeight);
  const shapes = [
    box(0, 0, width, plotHeight, "#fff"),
    ...groundShapes(tiles.length > 0, eye),
    ...(eye.isAbove ? [...surface, ...cells] : [...cells, ...surface]), // From above, the surface would hide them.
    box(0, plotHeight, width, legend.bottom - plotHeight, "#fff"),
    ...legend.shapes,
  ];
  return { width, height: legend.bottom, shapes, unit: eye.unit };
}
