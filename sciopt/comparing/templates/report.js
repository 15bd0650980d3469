const COLOURS = ["#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#17becf"];
const element = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
// One view and one marked pixel are shared by all panels.
let scene, panels, centre, marked;

async function pixelsOf(address) {
  const image = new Image();
  image.src = address;
  await image.decode();
  const pen = new OffscreenCanvas(image.width, image.height).getContext("2d");
  pen.drawImage(image, 0, 0);
  return pen.getImageData(0, 0, image.width, image.height).data;
}

async function openScene() {
  const chosen = SCENES[element("scene").selectedIndex];
  const strips = await Promise.all(chosen.panels.map((panel) => pixelsOf(panel.strip)));
  if (chosen !== SCENES[element("scene").selectedIndex]) return;
  scene = chosen;
  centre = { x: scene.columns / 2, y: scene.rows / 2 };
  marked = { x: scene.columns >> 1, y: scene.rows >> 1 };
  element("plane").max = scene.captions.length - 1;
  element("errors").disabled = !scene.hasTruth;
  element("cropped").hidden = !scene.cropped;
  element("panels").replaceChildren();
  panels = scene.panels.map((panel, index) => addPanel(panel, strips[index], index - scene.hasTruth));
  draw();
}

function addPanel({ name, detail }, pixels, methodIndex) {
  const [figure, canvas, caption, note] = ["figure", "canvas", "figcaption", "span"].map((tag) => document.createElement(tag));
  const colour = methodIndex < 0 ? "#000" : COLOURS[methodIndex % COLOURS.length];
  canvas.width = 512;
  canvas.height = Math.ceil((512 * scene.rows) / scene.columns);
  note.textContent = " " + detail;
  caption.append(name, note);
  caption.style.borderColor = colour;
  figure.append(canvas, caption);
  element("panels").append(figure);
  listen(canvas);
  return { canvas, pixels, colour, isTruth: methodIndex < 0 };
}

function view() {
  const zoom = Number(element("zoom").value), width = scene.columns / zoom, height = scene.rows / zoom;
  centre = { x: clamp(centre.x, width / 2, scene.columns - width / 2), y: clamp(centre.y, height / 2, scene.rows - height / 2) };
  return { left: centre.x - width / 2, top: centre.y - height / 2, width, height };
}

function listen(canvas) {
  const under = (event) => {
    const box = canvas.getBoundingClientRect(), { left, top, width, height } = view();
    return { x: left + ((event.clientX - box.left) / box.width) * width, y: top + ((event.clientY - box.top) / box.height) * height };
  };
  const keepUnder = (event, place) => {
    const now = under(event);
    centre = { x: centre.x + place.x - now.x, y: centre.y + place.y - now.y };
    draw();
  };
  let held = null;
  canvas.onpointerdown = (event) => {
    held = { place: under(event), x: event.clientX, y: event.clientY };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => held && keepUnder(event, held.place);
  canvas.onpointerup = (event) => {
    if (held && Math.hypot(event.clientX - held.x, event.clientY - held.y) < 4) {
      marked = { x: clamp(Math.floor(held.place.x), 0, scene.columns - 1), y: clamp(Math.floor(held.place.y), 0, scene.rows - 1) };
    }
    held = null;
    draw();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const place = under(event);
    element("zoom").value *= event.deltaY < 0 ? 1.25 : 0.8;
    keepUnder(event, place);
  };
}

function planeOf(panel) {
  const size = 4 * scene.rows * scene.columns, start = size * Number(element("plane").value);
  const pixels = panel.pixels.slice(start, start + size);
  if (element("errors").checked && scene.hasTruth && !panel.isTruth) {
    const truth = panels[0].pixels.subarray(start);
    for (let at = 0; at < size; at += 4) {
      let heat = 0;
      for (let channel = at; channel < at + 3; channel++) heat += Math.abs(pixels[channel] - truth[channel]) / ERROR_SCALE;
      pixels.set([heat, heat - 255, heat - 510], at);
    }
  }
  return new ImageData(pixels, scene.columns, scene.rows);
}

function draw() {
  const { left, top, width, height } = view(), source = new OffscreenCanvas(scene.columns, scene.rows);
  element("caption").value = scene.captions[element("plane").value];
  for (const panel of panels) {
    source.getContext("2d").putImageData(planeOf(panel), 0, 0);
    const pen = panel.canvas.getContext("2d"), scale = panel.canvas.width / width;
    pen.imageSmoothingEnabled = false;
    pen.drawImage(source, left, top, width, height, 0, 0, panel.canvas.width, panel.canvas.height);
    pen.strokeStyle = "#00e5ff";
    pen.lineWidth = 2;
    pen.strokeRect((marked.x - left) * scale - 4, (marked.y - top) * scale - 4, scale + 8, scale + 8);
  }
  drawCurves();
}

function drawCurves() {
  const chart = element("curve"), count = scene.captions.length;
  const add = (tag, attributes, text = "") => {
    const node = chart.appendChild(document.createElementNS(chart.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
  };
  const curves = panels.map(({ pixels }) =>
    scene.captions.map((_, plane) => {
      const at = 4 * ((plane * scene.rows + marked.y) * scene.columns + marked.x);
      return (pixels[at] + pixels[at + 1] + pixels[at + 2]) / 3;
    }),
  );
  const highest = 1.1 * Math.max(8, ...curves.flat());
  const x = (plane) => 56 + (470 * plane) / Math.max(count - 1, 1), y = (value) => 290 - (280 * value) / highest;
  element("curve-title").textContent = `${scene.curve} at row ${marked.y}, column ${marked.x}`;
  chart.replaceChildren();
  for (const share of [0, 0.25, 0.5, 0.75, 1]) {
    const level = share * highest, plane = Math.round(share * (count - 1));
    add("path", { d: `M${x(0)} ${y(level)}h470`, stroke: "#d8dee4" });
    add("text", { x: 50, y: y(level) + 4, "text-anchor": "end", "font-size": 12 }, Number(((level / 255) * scene.white).toPrecision(2)));
    add("text", { x: x(plane), y: 310, "text-anchor": "middle", "font-size": 12 }, scene.captions[plane]);
  }
  add("path", { d: `M${x(element("plane").value)} 10v280`, stroke: "#00b8d4", "stroke-dasharray": 4 });
  curves.forEach((curve, index) => {
    const points = curve.map((value, plane) => `${x(plane)},${y(value)}`).join(" ");
    add("polyline", { points, fill: "none", stroke: panels[index].colour, "stroke-width": 2 });
  });
}

element("scene").onchange = openScene;
for (const id of ["plane", "zoom", "errors"]) element(id).oninput = draw;
openScene();
