// What the page adds to vtk.js's viewer: the legend, the scale bar, clicks and the slider.

const REACH = 10; // how near to a point a click must be, in pixels
const FADED = 20; // the alpha of what does not belong to the clicked part
const FRAME_MILLISECONDS = 80;

// vtk.js draws points as squares.
const ROUND_POINTS = {
  shaderType: "Fragment",
  originalValue: "//VTK::UniformFlow::Impl",
  replacementValue: "if (length(gl_PointCoord - 0.5) > 0.5) discard;\n//VTK::UniformFlow::Impl",
  replaceFirst: true,
};

const get = (id) => document.getElementById(id);
const scene = JSON.parse(get("scene").textContent);
let picked = -1;

function add(parent, tag, className, textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

function unpack(packed) {
  return packed && new window[packed.type](Uint8Array.from(atob(packed.data), (c) => c.charCodeAt(0)).buffer);
}

function writeText() {
  document.title = scene.title || document.title;
  get("title").textContent = scene.title;
  get("caption").textContent = scene.caption;
  for (const { text, colours, kind, size, ends } of scene.legend) {
    const row = add(get("legend"), "div", colours.length === 1 ? "" : "heading");
    if (colours.length === 1) {
      Object.assign(add(row, "span", kind).style, { background: colours[0], scale: Math.max(size, 5) / 11 });
    }
    row.append(text);
    if (colours.length > 1) {
      add(row, "div", "bar").style.background = `linear-gradient(to right, ${colours})`;
      const below = add(row, "div", "ends");
      for (const end of ends) add(below, "span", "", end);
    }
  }
}

const pause = () => new Promise((resolve) => setTimeout(resolve, 20));

async function load() {
  while (!get("view").clientHeight) await pause(); // a frame may start with no size, and would draw nothing
  OfflineLocalView.load(get("view"), { base64Str: scene.geometry });
  // The viewer does not say when it has finished.
  const ready = (actors) => actors.length === scene.layers.length && actors.every(hasPoints);
  const hasPoints = (actor) => actor.getMapper()?.getInputData()?.getNumberOfPoints() > 0;
  for (;;) {
    await pause();
    const renderer = global.renderWindow.getRenderers()[1];
    if (renderer && ready(renderer.getActors())) return renderer;
  }
}

function layerOf(actor, number) {
  const { kind, solid, part, levels, index, table, path } = scene.layers[number];
  const mesh = actor.getMapper().getInputData();
  const colours = mesh.getPointData().getScalars();
  if (kind === "points") actor.getMapper().setViewSpecificProperties({ OpenGL: { ShaderReplacements: [ROUND_POINTS] } });
  actor.getProperty().setPointSize(actor.getProperty().getPointSize() * devicePixelRatio);
  if (kind !== "surface") actor.getProperty().set({ lighting: false, ambient: 0, diffuse: 1 });
  const arrays = { part: unpack(part), levels: unpack(levels), index: unpack(index), table: unpack(table) };
  return { actor, mesh, colours, first: colours.getData().slice(), solid, path, ...arrays };
}

function repaint() {
  const frame = get("slider").valueAsNumber;
  for (const { actor, mesh, colours, first, solid, part, levels, index, table, path } of layers) {
    if (!levels && !part) continue;
    const rgba = first.slice();
    if (levels) {
      const row = levels.subarray((frame * levels.length) / scene.frames.length);
      for (let i = 0; i < rgba.length; i++) rgba[i] = table[4 * row[index[i >> 2]] + (i & 3)];
    }
    const fading = part && picked >= 0;
    if (fading) part.forEach((number, i) => number === picked || (rgba[4 * i + 3] = Math.min(rgba[4 * i + 3], FADED)));
    actor.setForceOpaque(solid && !fading);
    actor.setForceTranslucent(!solid || Boolean(fading));
    if (path) actor.setPosition(...path[frame]);
    colours.setData(rgba);
    mesh.modified();
  }
  get("frame").textContent = scene.frames[frame] ?? "";
  get("note").textContent = scene.notes[picked] ?? "";
  renderer.resetCameraClippingRange();
  global.renderWindow.render();
}

const pixelsPerMicron = () => get("view").clientHeight / (2 * camera.getParallelScale());

function measure() {
  const limit = 200 / pixelsPerMicron();
  const power = 10 ** Math.floor(Math.log10(limit));
  const length = [5, 2, 1, 0.5].map((step) => step * power).find((step) => step <= limit);
  get("ruler").style.width = `${length * pixelsPerMicron()}px`;
  get("ruler").textContent = `${Number(length.toPrecision(1))} µm`;
}

function fit() {
  const { clientWidth, clientHeight } = get("view");
  if (!clientHeight) return;
  // The viewer follows only the window's size.
  global.renderWindow.getViews()[0].setSize(...[clientWidth, clientHeight].map((side) => Math.floor(side * devicePixelRatio)));
  camera.setParallelScale(Math.max(scene.reach[1], (scene.reach[0] * clientHeight) / clientWidth));
  measure();
  repaint();
}

function click(event) {
  const box = get("view").getBoundingClientRect();
  const scale = pixelsPerMicron();
  const x = (event.clientX - box.left - box.width / 2) / scale;
  const y = (box.top + box.height / 2 - event.clientY) / scale;
  const view = camera.getViewMatrix(); // by rows
  const along = (row, xyz, i) => view[row] * xyz[i] + view[row + 1] * xyz[i + 1] + view[row + 2] * xyz[i + 2] + view[row + 3];
  let nearest = REACH / scale;
  picked = -1;
  for (const { mesh, part } of layers) {
    const xyz = mesh.getPoints().getData();
    part?.forEach((number, i) => {
      const distance = Math.hypot(along(0, xyz, 3 * i) - x, along(4, xyz, 3 * i) - y);
      if (number >= 0 && distance < nearest) [nearest, picked] = [distance, number];
    });
  }
  repaint();
}

function listen() {
  let pressed, timer;
  get("view").addEventListener("pointerdown", (event) => (pressed = event), true);
  get("view").addEventListener("pointerup", (event) => {
    if (Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < 3) click(event);
  }, true);
  const slider = get("slider");
  Object.assign(slider, { max: Math.max(scene.frames.length - 1, 0), value: scene.frame, oninput: repaint });
  slider.hidden = get("play").hidden = scene.frames.length < 2;
  const advance = () => {
    slider.value = (slider.valueAsNumber + 1) % scene.frames.length;
    repaint();
  };
  get("play").onclick = () => {
    timer = timer ? clearInterval(timer) : setInterval(advance, FRAME_MILLISECONDS);
    get("play").textContent = timer ? "Pause" : "Play";
  };
  camera.onModified(measure);
  new ResizeObserver(fit).observe(get("view"));
}

writeText();
if (!document.createElement("canvas").getContext("webgl2")) {
  get("note").textContent = "This browser has WebGL turned off. Turn it on, or open the page in another browser.";
}
const renderer = await load();
const camera = renderer.getActiveCamera();
const layers = renderer.getActors().map(layerOf);
camera.setParallelProjection(true);
listen();
fit();
document.body.dataset.drawn = "true";
