"""Run an exported model with only onnxruntime and NumPy: python gaze.py gaze.onnx < text.txt

The text has a sentence a line. Each word is printed with its measures.
"""

import json
import os
import sys
import unicodedata

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read once, as the library loads.

import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
measures = json.loads(session.get_modelmeta().custom_metadata_map["measures"])

text = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
data = unicodedata.normalize("NFC", text).encode()
[gaze] = session.run(["gaze"], {"text": np.frombuffer(data, np.uint8)})

sys.stdout.reconfigure(encoding="utf-8")
print("word", *measures, sep="\t")
for word, row in zip(text.split(), gaze, strict=True):  # The model splits as `str.split` does.
    print(word, *(f"{value:.2f}" for value in row), sep="\t")
