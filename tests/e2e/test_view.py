"""`setae view`, asked as the Firefox Profiler asks. Only the test's own server is contacted."""

import contextlib
import gzip
import http.client
import json
import os
import re
import signal
import subprocess
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest

from support import pq, synthetic


class View:
    def __init__(self, process):
        self.text = ""
        while not self.text.endswith("Ctrl-C stops.\n"):
            line = process.stdout.readline()
            assert line, self.text
            self.text += line
        self.file_url = re.search(r"Serving (\S+)", self.text)[1]
        parts = urlsplit(self.file_url)
        self.port, self.token = parts.port, parts.path.split("/")[1]

    def ask(self, method, path, body=None, token=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, f"/{self.token if token is None else token}{path}", body)
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def source(self, file):
        return json.loads(self.ask("POST", "/source/v1", json.dumps({"file": str(file)}))[2])


@contextlib.contextmanager
def view(reader, *words, env=None, stdin=None):
    with subprocess.Popen([reader.setae, "view", *words], stdout=subprocess.PIPE, text=True,
                          stdin=stdin, **reader.options(env)) as process:
        try:
            yield View(process)
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


def test_serves_the_file_on_loopback_under_a_token(reader):
    path = reader.convert(reader.save(synthetic.server_profile()), "profile.json.gz")
    with view(reader) as server, view(reader) as other:
        assert re.fullmatch("[0-9a-f]{32}", server.token) and server.token != other.token
        assert f"https://profiler.firefox.com/from-url/{quote(server.file_url, safe='')}/" \
            in server.text
        assert "ssh" not in server.text
        listeners = re.findall(rf"(\w+):{server.port:04X} \w+:0000 0A",
                               Path("/proc/net/tcp").read_text())
        assert listeners == ["0100007F"]

        status, headers, body = server.ask("GET", "/profile.json")
        assert (status, body) == (200, path.read_bytes())
        assert headers["Access-Control-Allow-Origin"] == "*"
        status, headers, _ = server.ask("OPTIONS", "/profile.json")
        assert (status, headers["Access-Control-Allow-Private-Network"]) == (204, "true")
        for token in ("", other.token, server.token[:-1]):
            assert server.ask("GET", "/profile.json", token=token)[0] == 404
        assert server.ask("GET", "/../input.json")[0] == 404
        assert "Address already in use" in reader.refusal("view", "--port", server.port)
        with pq.load(server.file_url) as judge:
            assert {thread["tid"] for thread in judge.threads()} == {100, 101, 200}


def test_serves_only_the_sources_that_the_profile_names(reader):
    named, other = reader.directory / "app.c", reader.directory / "other.c"
    named.write_text("int main(void) {}\n")
    other.write_text("private\n")
    with view(reader, reader.save(synthetic.server_profile(source=named))) as server:
        assert server.source(named) == {"source": "int main(void) {}\n"}
        assert server.source(named.as_uri()) == {"source": "int main(void) {}\n"}
        for file in (other, other.as_uri(), f"{named}/../other.c", "other.c"):
            assert server.source(file) == {"error": "The profile does not name this file."}
        assert server.ask("POST", "/source/v1", "{")[0] == 400
        named.unlink()
        assert "cannot be read" in server.source(named)["error"]


def test_filters_and_embedded_source(reader):
    source = reader.directory / "app.c"
    source.write_text("text\n")
    path = reader.save(synthetic.server_profile(source=source))
    with view(reader, path, "--process", "indexer", "--embed-source") as server:
        served = json.loads(gzip.decompress(server.ask("GET", "/profile.json")[2]))
    assert [thread["tid"] for thread in served["threads"]] == [200]
    assert served["shared"]["sources"]["content"] == ["text\n"]


def test_a_file_that_it_cannot_read_goes_to_the_viewer_unchanged(reader):
    path = reader.directory / "stacks.txt"
    path.write_text("main;parse 3\nmain;render 5\n")
    with path.open() as file, view(reader, path) as named, view(reader, "-", stdin=file) as piped:
        for server in (named, piped):
            assert server.ask("GET", "/profile.json")[::2] == (200, path.read_bytes())
            assert "page.html" not in server.text and server.ask("GET", "/page.html")[0] == 404
        with pq.load(named.file_url) as judge:
            assert "render" in {row["name"] for row in judge.functions(*judge.threads())}
    assert "folded stacks" in reader.refusal("view", path, "--process", "main")


def test_says_what_to_allow_and_offers_the_page(reader):
    path = reader.save(synthetic.server_profile())
    with view(reader, path) as server:
        assert "local network" in server.text and f"/{server.token}/page.html" in server.text
        status, headers, body = server.ask("GET", "/page.html")
    assert (status, headers["Content-Encoding"]) == (200, "gzip")
    assert gzip.decompress(body) == reader.convert(path, "page.html").read_bytes()


def test_remote_session_gets_a_tunnel(reader):
    path = reader.save(synthetic.server_profile())
    with view(reader, path, env={"SSH_CONNECTION": "192.0.2.1 50000 192.0.2.7 2222"}) as server:
        assert re.search(rf"ssh -N -L {server.port}:127.0.0.1:{server.port} -p 2222 \S+@192.0.2.7",
                         server.text)


def test_opens_the_browser_unless_told_not_to(reader):
    path, opened = reader.save(synthetic.server_profile()), reader.directory / "opened"
    os.mkfifo(opened)
    env = {"BROWSER": f"sh -c 'echo \"$0\" >> {opened}'"}
    with view(reader, path, "--no-open", env=env):
        with view(reader, path, "--viewer", "http://localhost:4242", env=env) as server:
            link, = opened.read_text().splitlines()
            key = link.removeprefix(f"http://127.0.0.1:{server.port}/")
            status, headers, _ = server.ask("GET", "", token=key)
            assert server.token not in link and server.ask("GET", "", token=key)[0] == 404
    url = headers["Location"]
    assert status == 303 and url in server.text
    assert url.startswith("http://localhost:4242/from-url/")


def test_another_user_gets_nothing_even_with_the_address(reader, user):
    if os.geteuid() != 0:
        pytest.skip("only root can act as two users")
    opened = reader.directory / "opened"
    os.mkfifo(opened)
    with view(reader, reader.save(synthetic.server_profile()),
              env={"BROWSER": f"sh -c 'echo \"$0\" >> {opened}'"}) as server:
        for url in opened.read_text().strip(), server.file_url:
            fetch = f"from urllib.request import *; build_opener(ProxyHandler({{}})).open('{url}')"
            assert "404" in user.run("python3", "-c", fetch).stderr
        assert server.ask("GET", "/profile.json")[0] == 200


def test_the_recorder_loads_no_http_library(setae):
    libraries = subprocess.run(["ldd", setae], capture_output=True, text=True, check=True).stdout
    assert "libglib" in libraries and not re.search("microhttpd|tls|ssl", libraries)


def test_the_source_of_scripts_comes_with_the_profile(reader, denied):
    source = denied.directory / "nap.py"
    source.write_text("import time\ntime.sleep(0.05)\n")
    profile = denied.record("/usr/bin/python3", source).profile
    assert not any(profile.shared["sources"]["content"])
    with view(reader, profile.path) as server:
        served = json.loads(gzip.decompress(server.ask("GET", "/profile.json")[2]))
    assert source.read_text() in served["shared"]["sources"]["content"]
