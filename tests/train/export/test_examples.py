"""The three hosts in `examples/exported`, each against the same stored outputs."""

import json
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from cogsig_train import export_model

REFERENCE = json.loads((Path(__file__).parents[2] / "reference/exported.json").read_text("utf-8"))
TEXT = REFERENCE["text"]
PAGE_NEEDS = ["ort.wasm.bundle.min.mjs", "ort-wasm-simd-threaded.wasm"]


@pytest.fixture(scope="module")
def folder(examples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    shutil.copytree(examples / "exported", folder, dirs_exist_ok=True)
    export_model(output=folder / "both.onnx", measures=["FFD", "TRT"])
    export_model(output=folder / "gaze.onnx", measures="TRT")
    return folder


@pytest.fixture(scope="module")
def with_runtime(folder):
    if not (npm := shutil.which("npm")):
        pytest.skip("needs Node and npm on the PATH")
    quietly = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    subprocess.run([npm, "install", "--prefix", folder, *quietly, "onnxruntime-web"], check=True)
    for name in PAGE_NEEDS:
        shutil.copy(folder / "node_modules/onnxruntime-web/dist" / name, folder)
    yield folder
    shutil.rmtree(folder / "node_modules")


def printed(folder, *command, text=TEXT):
    data = text.encode("utf-8-sig")
    output = subprocess.check_output([*command, "both.onnx"], cwd=folder, input=data)
    return [line.split("\t") for line in output.decode().splitlines()]


def check_rows(rows):
    assert [row[0] for row in rows] == TEXT.split()
    found = np.array([row[1:] for row in rows], float).T
    np.testing.assert_allclose(found, [REFERENCE["FFD"], REFERENCE["TRT"]], atol=0.02)


def test_python_gives_the_stored_outputs(folder):
    header, *rows = printed(folder, sys.executable, "gaze.py")
    assert header == ["word", "FFD", "TRT"]
    check_rows(rows)


def test_node_gives_the_stored_outputs(with_runtime):
    check_rows(printed(with_runtime, "node", "gaze.mjs"))


@pytest.fixture
def serve(with_runtime):
    """Starts a server on loopback, and gives its address and the list of paths it was asked for."""
    servers = []

    def start():
        asked = []

        class Handler(SimpleHTTPRequestHandler):
            def log_message(self, *_):
                asked.append(self.path)

        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=with_runtime))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}/", asked

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_the_page_shades_what_is_typed_and_sends_nothing(browser, serve):
    (address, asked), (elsewhere, asked_elsewhere) = serve(), serve()
    with browser.new_context() as context:
        page, requests = context.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        expect(page.locator("#status")).to_contain_text("Words: 18.", timeout=60_000)

        # Two of the stored lines are run together, so that the page must find the sentences.
        typed = TEXT.replace("\r\n\n", " ")
        page.fill("#text", typed)
        expect(page.locator("#status")).to_contain_text(f"Words: {len(TEXT.split())}.")
        words = page.locator("#shaded *")
        assert page.locator("#shaded").text_content() == typed
        assert words.all_text_contents() == TEXT.split()
        values = words.evaluate_all("words => words.map(word => Number(word.value))")
        np.testing.assert_allclose(values, REFERENCE["TRT"], atol=0.02)
        colours = words.evaluate_all("words => words.map(w => getComputedStyle(w).backgroundColor)")
        assert colours[np.argmin(values)] == "rgba(240, 120, 20, 0)"
        assert colours[np.argmax(values)] == "rgb(240, 120, 20)"
        page.fill("#text", "")
        expect(page.locator("#status")).to_contain_text("Words: 0.")

        files = ["", "page.css", "page.js", "gaze.onnx", *PAGE_NEEDS]
        assert sorted(requests) == sorted(address + name for name in files)
        assert sorted(asked) == sorted(f"/{name}" for name in files)
        # Its policy stops a script from reaching another server, here a second one of our own.
        send = "url => fetch(url, {mode: 'no-cors'}).then(() => 'sent', () => 'refused')"
        assert page.evaluate(send, elsewhere) == "refused"
        assert asked_elsewhere == []
