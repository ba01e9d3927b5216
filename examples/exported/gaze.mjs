// Run an exported model in Node, with onnxruntime-web: node gaze.mjs gaze.onnx < text.txt
// The text has a sentence a line. Each word is printed with its measures.

import { readFile } from "node:fs/promises";
import { text as readText } from "node:stream/consumers";
import * as ort from "onnxruntime-web";

// The model's own idea of a word. `\S` would differ, as it takes U+FEFF for white space.
const WORD = /[^\p{White_Space}\x1c-\x1f]+/gu;

ort.env.wasm.numThreads = 1;
const session = await ort.InferenceSession.create(await readFile(process.argv[2]));

const text = await readText(process.stdin);
const data = new TextEncoder().encode(text.normalize("NFC"));
const { gaze } = await session.run({ text: new ort.Tensor("uint8", data) });

const columns = gaze.dims[1];
for (const [row, word] of (text.match(WORD) ?? []).entries()) {
  const values = gaze.data.subarray(row * columns, (row + 1) * columns);
  console.log([word, ...Array.from(values, (value) => value.toFixed(2))].join("\t"));
}
