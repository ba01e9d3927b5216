// Shades the text as it is typed, by the total reading times that gaze.onnx predicts.

// The model's own idea of white space. `\s` would differ, as it takes in U+FEFF.
const SPACE = "\\p{White_Space}\\x1c-\\x1f";
const WORD = new RegExp(`([^${SPACE}]+)`, "u");
const LAST_SPACE = new RegExp(`[${SPACE}]$`, "u");
const PALEST_MS = 150, DARKEST_MS = 600;

const [input, shaded, status] = ["text", "shaded", "status"].map((id) => document.getElementById(id));
const segmenter = new Intl.Segmenter(input.lang, { granularity: "sentence" });

// A sentence a line. Only white space becomes a line break, so that no word is cut in two.
function inLines(text) {
  const sentences = Array.from(segmenter.segment(text), ({ segment }) => segment);
  return sentences.map((sentence) => sentence.replace(LAST_SPACE, "\n")).join("");
}

function shadedWord(word, milliseconds) {
  const element = document.createElement("data");
  element.textContent = word; // Never innerHTML: what is typed stays text.
  element.value = milliseconds;
  element.title = `${Math.round(milliseconds)} ms`;
  element.style.setProperty("--shade", (milliseconds - PALEST_MS) / (DARKEST_MS - PALEST_MS));
  return element;
}

async function shade(ort, session) {
  const text = input.value;
  const data = new TextEncoder().encode(inLines(text).normalize("NFC"));
  const { gaze } = await session.run({ text: new ort.Tensor("uint8", data) });
  if (gaze.dims[1] !== 1) throw new Error("export the model with --measures TRT.");
  if (text !== input.value) return; // A newer text is on its way.

  const pieces = document.createDocumentFragment();
  for (const [place, piece] of text.split(WORD).entries()) { // Gaps and words take turns.
    pieces.append(place % 2 ? shadedWord(piece, gaze.data[(place - 1) / 2]) : piece);
  }
  shaded.replaceChildren(pieces);
  const seconds = gaze.data.reduce((sum, value) => sum + value, 0) / 1000;
  status.textContent = `Words: ${gaze.dims[0]}. Reading time: ${seconds.toFixed(1)} s.`;
}

function report(error) {
  status.textContent = `The text cannot be shaded: ${error.message}`;
}

try {
  const ort = await import("./ort.wasm.bundle.min.mjs");
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create("gaze.onnx");
  input.addEventListener("input", () => shade(ort, session).catch(report));
  await shade(ort, session);
} catch (error) {
  report(error);
}
