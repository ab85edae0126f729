// The controls of the map and the landscape.
const SAVED_WIDTH = 680; // 18 cm, two columns of a journal.

function describe(cell) {
  const names = Object.values(CELLS.labels).map(({ names, codes }) => names[codes[cell]]);
  return [...names.filter(Boolean), `${CELLS.scoreName} ${CELLS.score[cell].toPrecision(3)}`].join(" · ");
}

function startViewer(section) {
  const [canvas, select, tip] = ["canvas", "select", "output"].map((name) => section.querySelector(name));
  const boxes = [...section.querySelectorAll("input")];
  const isFlat = !boxes.length;
  const above = () => ({ azimuth: 0, elevation: Math.PI / 2, zoom: 1, pan: [0, 0] });
  const start = () => (isFlat ? above() : { ...above(), azimuth: -0.5, elevation: 0.42 });
  const state = { view: start() };
  let [drawn, grip, waiting] = [null, null, false];

  function readControls() {
    state.layers = CELLS.layers.filter((_, i) => boxes[i]?.checked);
    state.tiles = surfaceTiles(state.layers);
    state.colorBy = select.value;
    redraw();
  }

  function draw() {
    waiting = false;
    drawn = scene(state, Math.max(200, canvas.parentElement.clientWidth));
    paint(canvas, drawn, Math.max(2, window.devicePixelRatio)); // Sharp enough to print.
  }

  function redraw() {
    if (!waiting) requestAnimationFrame(draw);
    waiting = true;
  }

  function move(right, down) {
    const { view } = state;
    if (isFlat) {
      view.pan = [view.pan[0] + right / drawn.unit, view.pan[1] + down / drawn.unit];
    } else {
      view.azimuth += right / 150;
      view.elevation = Math.min(Math.PI / 2, Math.max(0.05, view.elevation + down / 200));
    }
    redraw();
  }

  function point({ offsetX, offsetY }) {
    const distance = ({ at }) => Math.hypot(at[0] - offsetX, at[1] - offsetY);
    const near = drawn.shapes.filter((shape) => "cell" in shape && distance(shape) < 10);
    tip.hidden = !near.length;
    if (tip.hidden) return;
    tip.textContent = describe(near.reduce((a, b) => (distance(a) < distance(b) ? a : b)).cell);
    tip.style.left = "0";
    tip.style.left = `${Math.max(0, Math.min(offsetX + 12, drawn.width - tip.offsetWidth - 1))}px`;
    tip.style.top = `${offsetY + 14}px`;
  }

  const zoom = (factor) => (state.view.zoom = Math.min(16, Math.max(1, state.view.zoom * factor)));
  const actions = {
    in: () => zoom(1.4),
    out: () => zoom(1 / 1.4),
    above: () => (state.view = above()),
    reset: () => (state.view = start()),
  };
  for (const button of section.querySelectorAll("[data-action]")) {
    button.addEventListener("click", () => {
      actions[button.dataset.action]();
      redraw();
    });
  }
  canvas.addEventListener("pointerdown", (event) => {
    grip = event;
    canvas.setPointerCapture(event.pointerId);
    point(event); // A finger cannot hover.
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!grip) return point(event);
    tip.hidden = true;
    move(event.clientX - grip.clientX, event.clientY - grip.clientY);
    grip = event;
  });
  for (const end of ["pointerup", "pointercancel"]) canvas.addEventListener(end, () => (grip = null));
  canvas.addEventListener("mouseleave", () => (tip.hidden = true));
  canvas.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [-15, 0], ArrowRight: [15, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] }[event.key];
    if (!step) return;
    event.preventDefault();
    move(...step);
  });
  section.addEventListener("change", readControls);
  window.addEventListener("pageshow", readControls); // After Back, the browser may have set the controls.
  window.addEventListener("resize", redraw);
  offerSaving(canvas.parentElement, () => asSvg(scene(state, SAVED_WIDTH)));
  readControls();
  draw();
}

document.querySelectorAll(".viewer").forEach(startViewer);
