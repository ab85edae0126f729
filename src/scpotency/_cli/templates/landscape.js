// The rotatable landscape, on a plain canvas so that it needs neither a library nor WebGL.
"use strict";
(() => {
  const data = JSON.parse(document.getElementById("landscape-data").textContent);
  const canvas = document.querySelector("#landscape canvas");
  const boxes = [...document.querySelectorAll("#landscape input")];
  const pen = canvas.getContext("2d");

  const FLOOR = -1.15; // Height of the map; surfaces rise from 0 to 1.
  const BACKDROP = 0.55; // Height of all cells' peak behind a state's.
  const GROUND = [244, 245, 247];
  const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  const mix = (from, to, share) => from.map((value, i) => value + share * (to[i] - value));
  const css = (color) => `rgb(${color.map(Math.round).join()})`;
  const RAMP = ["#1f4b8c", "#5590c4", "#b0c7dc", "#f2a56b", "#bd1b12"].map(rgb);
  const side = data.layers[0].heights.length;
  const node = (index) => (2 * index) / (side - 0.5) - 1; // Every other node of the fitted grid.

  const dots = data.score.map((score, i) => {
    const step = Math.min(Math.floor(score / 250), 3);
    const color = css(mix(RAMP[step], RAMP[step + 1], score / 250 - step));
    return { x: data.x[i] / 500 - 1, y: data.y[i] / 500 - 1, score, color };
  });
  const roots = dots.splice(dots.length - data.roots);
  dots.sort((a, b) => a.score - b.score);

  let azimuth = -0.5;
  let elevation = 0.42;
  let tiles = [];
  let waiting = false;

  // The chosen surfaces are drawn as one, their upper envelope, coloured by those that are highest.
  function build() {
    const layers = data.layers.filter((_, i) => boxes[i].checked);
    const isBackdrop = layers.map((layer) => layer === data.layers[0] && layers.length > 1);
    const colors = layers.map((layer) => rgb(layer.color));
    const heights = (i, j) => layers.map((layer, k) => (layer.heights[i][j] / 1000) * (isBackdrop[k] ? BACKDROP : 1));
    tiles = [];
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
    redraw();
  }

  function draw() {
    waiting = false;
    const ratio = window.devicePixelRatio;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width * ratio, height * ratio];
    pen.scale(ratio, ratio);
    const [cos, sin] = [Math.cos(azimuth), Math.sin(azimuth)];
    const [tilt, rise] = [Math.sin(elevation), Math.cos(elevation)];
    const unit = height / (2.9 * tilt + 1.95 * rise + 0.1);
    const depth = (x, y) => x * sin + y * cos;
    const project = (x, y, z) => [
      width / 2 + unit * (x * cos - y * sin),
      height / 2 - unit * (depth(x, y) * tilt + (z + 0.2) * rise),
    ];
    const outline = (points) => {
      pen.beginPath();
      for (const point of points) pen.lineTo(...project(...point));
      pen.closePath();
    };
    const disc = ({ x, y }, radius) => {
      pen.beginPath();
      pen.arc(...project(x, y, FLOOR), radius, 0, 2 * Math.PI);
    };

    const square = [[-1, -1], [1, -1], [1, 1], [-1, 1]];
    [pen.fillStyle, pen.strokeStyle] = [css(GROUND), "#d5d8dc"];
    outline(square.map(([x, y]) => [x, y, FLOOR]));
    pen.fill();
    pen.stroke();
    for (const [x, y] of tiles.length ? square : []) {
      outline([[x, y, FLOOR], [x, y, 0]]);
      pen.stroke();
    }
    const radius = (unit / 75) * Math.min(1, Math.max(0.5, Math.sqrt(1200 / dots.length)));
    for (const dot of dots) {
      pen.fillStyle = dot.color;
      disc(dot, radius);
      pen.fill();
    }
    [pen.font, pen.textAlign, pen.textBaseline] = ["13px system-ui, sans-serif", "center", "middle"];
    for (const root of roots) {
      [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = ["#1d2530", "#1d2530", 2];
      disc(root, 6);
      pen.stroke();
      const [rootX, rootY] = project(root.x, root.y, FLOOR);
      [pen.strokeStyle, pen.lineWidth, pen.lineJoin] = ["#fff", 4, "round"];
      pen.strokeText("Root", rootX, rootY - 15);
      pen.fillText("Root", rootX, rootY - 15);
    }
    pen.fillStyle = "#555f6b";
    pen.fillText(`${data.basis} 1`, ...project(0, cos > 0 ? -1.25 : 1.25, FLOOR));
    pen.fillText(`${data.basis} 2`, ...project(sin > 0 ? -1.25 : 1.25, 0, FLOOR));

    // Far tiles first, lit from the viewer's left. The stroke closes the seams between them.
    const [lightX, lightY] = [-0.82 * cos - 0.57 * sin, 0.82 * sin - 0.57 * cos];
    pen.lineWidth = 0.8;
    tiles.sort((a, b) => depth(...b.corners[0]) - depth(...a.corners[0]));
    for (const { corners, slope, color } of tiles) {
      const light = (0.8 - lightX * slope[0] - lightY * slope[1]) / Math.hypot(1, ...slope) - 0.8;
      const lit = light < 0 ? mix(color, [0, 0, 0], -0.27 * light) : mix(color, [255, 255, 255], 0.5 * light);
      pen.fillStyle = pen.strokeStyle = css(lit);
      outline(corners);
      pen.fill();
      pen.stroke();
    }
  }

  function redraw() {
    if (!waiting) requestAnimationFrame(draw);
    waiting = true;
  }

  function turn(right, down) {
    azimuth += right;
    elevation = Math.min(Math.PI / 2, Math.max(0.05, elevation + down));
    redraw();
  }

  let grip = null;
  canvas.addEventListener("pointerdown", (event) => {
    grip = event;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!grip) return;
    turn((event.clientX - grip.clientX) / 150, (event.clientY - grip.clientY) / 200);
    grip = event;
  });
  for (const end of ["pointerup", "pointercancel"]) canvas.addEventListener(end, () => (grip = null));
  canvas.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [-0.1, 0], ArrowRight: [0.1, 0], ArrowUp: [0, -0.1], ArrowDown: [0, 0.1] }[event.key];
    if (!step) return;
    event.preventDefault();
    turn(...step);
  });
  for (const box of boxes) box.addEventListener("change", build);
  window.addEventListener("resize", redraw);
  build();
})();
