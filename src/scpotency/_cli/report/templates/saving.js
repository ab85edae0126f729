// Saving a figure as SVG, or as PNG at 300 dpi.
const [DPI, CSS_DPI] = [300, 96];

function download(name, type, ...parts) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(new Blob(parts, { type }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// A canvas does not record its resolution, so a pHYs chunk is put after the PNG's header.
function resolutionChunk() {
  const chunk = new DataView(new ArrayBuffer(21));
  const perMetre = Math.round(DPI / 0.0254);
  [9, 0x70485973, perMetre, perMetre].forEach((word, i) => chunk.setUint32(4 * i, word));
  chunk.setUint8(16, 1);
  let crc = -1;
  for (const byte of new Uint8Array(chunk.buffer, 4, 13)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  chunk.setInt32(17, ~crc);
  return chunk;
}

async function savePng(name, svg) {
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [image.width, image.height].map((side) => Math.round((side * DPI) / CSS_DPI));
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  const png = await new Promise((done) => canvas.toBlob(done));
  download(`${name}.png`, "image/png", png.slice(0, 33), resolutionChunk(), png.slice(33));
}

function offerSaving(figure, currentSvg) {
  const { name } = figure.querySelector(".saving").dataset;
  const on = (format, save) => figure.querySelector(`[data-format=${format}]`).addEventListener("click", save);
  on("svg", () => download(`${name}.svg`, "image/svg+xml", currentSvg()));
  on("png", () => savePng(name, currentSvg()));
}

for (const image of document.querySelectorAll("figure img")) {
  const bytes = () => Uint8Array.from(atob(image.src.split(",")[1]), (letter) => letter.charCodeAt(0));
  offerSaving(image.parentElement, () => new TextDecoder().decode(bytes()));
}
