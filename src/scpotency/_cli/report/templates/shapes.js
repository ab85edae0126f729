// A figure is a list of shapes, so that the screen and the saved file show the same. It needs no library or WebGL.
const [INK, GREY, FONT_SIZE, FONT] = ["#1d2530", "#555f6b", 13, "Arial, Helvetica, sans-serif"];

function paint(canvas, { width, height, shapes }, scale) {
  [canvas.width, canvas.height] = [Math.round(width * scale), Math.round(height * scale)];
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  [pen.font, pen.lineJoin] = [`${FONT_SIZE}px ${FONT}`, "round"];
  for (const shape of shapes) {
    [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [shape.fill, shape.stroke, shape.line ?? 1];
    if ("text" in shape) {
      pen.textAlign = shape.centred ? "center" : "left";
      if (shape.stroke) pen.strokeText(shape.text, ...shape.at);
      pen.fillText(shape.text, ...shape.at);
      continue;
    }
    pen.beginPath();
    if (shape.points) for (const point of shape.points) pen.lineTo(...point);
    else pen.arc(...shape.at, shape.radius, 0, 2 * Math.PI);
    pen.closePath();
    if (shape.fill) pen.fill();
    if (shape.stroke) pen.stroke();
  }
}

function asSvg({ width, height, shapes }) {
  const element = (name, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
    return made;
  };
  const short = (place) => place.map((value) => value.toFixed(1));
  const style = { "font-family": FONT, "font-size": FONT_SIZE, "stroke-linejoin": "round" };
  const svg = element("svg", { width, height, viewBox: `0 0 ${width} ${height}`, ...style });
  for (const shape of shapes) {
    const colors = { fill: shape.fill ?? "none", stroke: shape.stroke ?? "none", "stroke-width": shape.line ?? 1 };
    const [x, y] = short(shape.at ?? []);
    if (shape.points) {
      svg.append(element("polygon", { points: shape.points.map(short).join(" "), ...colors }));
    } else if ("text" in shape) {
      const anchor = { "text-anchor": shape.centred ? "middle" : "start", "paint-order": "stroke" };
      const text = svg.appendChild(element("text", { x, y, ...anchor, ...colors }));
      text.textContent = shape.text.replace(/\p{Cc}/gu, " "); // XML has no control characters.
    } else {
      svg.append(element("circle", { cx: x, cy: y, r: shape.radius.toFixed(1), ...colors }));
    }
  }
  return new XMLSerializer().serializeToString(svg);
}

function box(x, y, width, height, fill) {
  return { points: [[x, y], [x + width, y], [x + width, y + height], [x, y + height]], fill };
}

function textWidth(text) {
  const pen = (textWidth.pen ??= document.createElement("canvas").getContext("2d"));
  pen.font = `${FONT_SIZE}px ${FONT}`;
  return pen.measureText(text).width;
}
