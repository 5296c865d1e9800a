import io
import ssl
import time

import pytest

from app.server.site import Site
from core.access import accounts
from core.access.accounts import Role, os_user
from core.audit.events import Filter
from core.store.schema import drafts, logins
from tests.support import nginx
from tests.support.rooms import toy_film
from tests.support.servers import PASSWORD, Client, serving

ROUTES = [
    "/",
    "/config",
    "/theme.css",
    "/gradio_api/info",
    "/gradio_api/upload",
    "/gradio_api/file=audit.db",
    "/openapi.json",
    "/gradio_api/component_server/",
    "/gradio_api/queue/join",
    "/hilum/upload",
    "/hilum/command",
    "/hilum/export/csv",
    "/hilum/web/shell/main.js",
    "/hilum/governance",
    "/audit/",
    "/audit/config",
    "/audit/gradio_api/run/reveal",
    "/monitoring/",
    "/monitoring/gradio_api/run/open",
]


def logged(room, action):
    return [event["reader"] for event in room.log.records(Filter(action=action))]


def log_in(url, name, password=PASSWORD, **options):
    return Client(url, **options).log_in(name, password)


@pytest.fixture
def room(toy_room):
    return toy_room


@pytest.fixture
def staffed(room):
    accounts.add_user(room.log, "ann", Role.READER, PASSWORD)
    accounts.add_user(room.log, "aud", Role.AUDITOR, PASSWORD)
    return Site(room)


def test_every_route_needs_the_token(room):
    with serving(Site(room)) as url:
        assert url.startswith("http://127.0.0.1:")
        stranger = Client(url + "wrong")
        assert {stranger.request(method, route).status_code for route in ROUTES for method in ("GET", "POST")} == {401}
        assert Client(url).command("start")["reader"] == os_user()
        assert (logged(room, "login_failed"), logged(room, "login")) == (["(unknown)"], [os_user()])


def test_foreign_hosts_and_origins_are_refused_even_with_the_token(room):
    with serving(Site(room)) as url:
        client = Client(url)
        foreign = [
            {"Host": "foreign.invalid"},
            {"Origin": "http://foreign.invalid"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "cross-site"},
        ]
        assert [client.get("/config", headers=headers).status_code for headers in [{}, *foreign]] == [200, *[403] * 5]


def test_gradios_file_routes_are_closed(room):
    with serving(Site(room)) as url:
        client = Client(url)
        assert client.get("/hilum/film/S-1/audit.db").status_code == 422
        for app in ("", "/audit", "/monitoring"):
            assert client.post(f"{app}/gradio_api/upload", files={"files": ("a.dcm", b"x")}).status_code == 404
            assert client.get(f"{app}/gradio_api/file={room.folder / 'audit.db'}").status_code == 404
            assert client.post(f"{app}/gradio_api/queue/join", json={}).status_code == 404
            config = client.get(f"{app}/config").json()
            assert (config["analytics_enabled"], config["run_history"]) == (False, False)


def test_roles_and_the_logged_reader(staffed, room, tmp_path):
    with serving(staffed, ask_for_login=True) as url:
        assert "token" not in url
        assert {Client(url).get(route).status_code for route in ROUTES} == {401}
        reader, auditor = log_in(url, "Ann"), log_in(url, "aud")
        study = reader.upload(toy_film(tmp_path / "a.dcm")).json()["open"]
        assert reader.refusal("open", study=study, reader="someone else")["code"] == "invalid"
        film = reader.command("open", study=study)["reading"]["films"][0]["sha256"]
        assert logged(room, "open") == ["ann"]
        for route in ("/audit/", "/audit/config", "/monitoring/", "/monitoring/config"):
            assert [client.get(route).status_code for client in (reader, auditor)] == [403, 200]
        assert reader.post("/audit/gradio_api/run/apply", json={"data": []}).text == "This needs the auditor role."
        assert [client.get("/").headers.get("location") for client in (reader, auditor)] == [None, "/audit/"]
        assert auditor.refusal("worklist") == {"code": "forbidden", "message": "This needs the reader role."}
        for route, statuses in ((f"/hilum/film/{study}/{film}", [200, 400]), ("/hilum/export/csv", [400, 200])):
            assert [client.get(route).status_code for client in (reader, auditor)] == statuses
        period = {"selection": '{"since": "2025-01", "until": "2025-02"}'}
        assert [client.get("/hilum/governance", params=period).status_code for client in (reader, auditor)] == [
            400,
            200,
        ]
        accounts.remove_user(room.log, "ann")
        assert reader.get("/config").status_code == 401


def test_logins_are_throttled_and_logged(staffed, room):
    with serving(staffed, ask_for_login=True) as url:
        assert [log_in(url, "ann", "wrong").status for _ in range(6)] == [401] * 5 + [429]
        assert [log_in(url, name).status for name in ("ann", "aud", "my secret password")] == [429, 303, 401]
        assert logged(room, "login_failed") == ["ann"] * 5 + ["(unknown)"]
        assert accounts.find_user(room.log, "ann").password_hash.startswith("$argon2id$")


def test_an_idle_login_ends(staffed, room):
    with serving(staffed, ask_for_login=True, idle_seconds=0.2) as url:
        client = log_in(url, "ann")
        time.sleep(0.3)
        assert (client.status, client.get("/config").status_code, logged(room, "logout")) == (303, 401, ["ann"])


def test_polling_does_not_hold_off_the_idle_lock(staffed, room):
    with serving(staffed, ask_for_login=True) as url:
        client = log_in(url, "ann")
        with room.database.writing() as connection:
            connection.execute(logins.update(), {"last_active": (earlier := time.time() - 600)})
        for command, held_off in (("worklist", False), ("ping", False), ("stay", True)):
            client.command(command)
            assert (room.database.fetch(logins.select())[0].last_active > earlier) == held_off


def test_a_tab_acts_only_for_the_login_that_it_shows(staffed, room, tmp_path):
    accounts.add_user(room.log, "bob", Role.READER, PASSWORD)
    with serving(staffed, ask_for_login=True) as url:
        browser = log_in(url, "ann")
        study = browser.upload(toy_film(tmp_path / "a.dcm")).json()["open"]
        reading = browser.command("open", study=study)["reading"]
        browser.post("/logout")
        browser.log_in("bob").reader = "ann"
        count = room.log.checkpoint().count
        draft = {"study": study, "text": "Ann's", "revision": 0, "tab": "a", "turn": 1}
        refusals = [
            browser.refusal("save_draft", **draft),
            browser.refusal("open", study=study),
            browser.upload(toy_film(tmp_path / "b.dcm")).json(),
            browser.get(f"/hilum/film/{study}/{reading['films'][0]['sha256']}").json(),
            browser.get(f"/hilum/report/{study}/{reading['reading']}/pdf").json(),
        ]
        assert [refusal["code"] for refusal in refusals] == ["locked"] * 5
        assert (room.log.checkpoint().count, room.database.fetch(drafts.select())) == (count, [])


def test_servers_share_logins_and_throttling(open_room, location):
    first, second, with_token = (Site(open_room(location)) for _ in range(3))
    for name in ("ann", "bob"):
        accounts.add_user(first.room.log, name, Role.READER, PASSWORD)
    with serving(first, ask_for_login=True) as one, serving(second, ask_for_login=True) as two:
        there = log_in(one, "ann")
        here = Client(two, cookies=there.cookies)
        assert here.command("start")["reader"] == "ann"
        here.post("/logout")
        assert there.get("/config").status_code == 401
        assert [log_in(url, "bob", "wrong").status for url in (one, two) * 3] == [401] * 5 + [429]
        with serving(with_token) as local:
            (value,) = Client(local).cookies.values()
        assert Client(one, cookies=dict.fromkeys(there.cookies, value)).get("/config").status_code == 401


def test_tls(staffed, tmp_path):
    certificate, key = nginx.certificate(tmp_path)
    with serving(staffed, ask_for_login=True, tls_cert=certificate, tls_key=key) as url:
        client = log_in(url, "ann", verify=ssl.create_default_context(cafile=certificate))
        assert (url[:6], client.command("start")["reader"]) == ("https:", "ann")
        assert all(cookie.secure for cookie in client.cookies.jar)


def test_accounts_alone_do_not_allow_another_host(tmp_path, hilum, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"short\n{PASSWORD}\n"))
    assert [hilum("user", "add", "ann", "--data-dir", tmp_path)[0] for _ in range(2)] == [1, 0]
    assert hilum("user", "list", "--data-dir", tmp_path)[1] == "ann reader\n"
    assert "needs TLS" in hilum("serve", "--host", "0.0.0.0", "--data-dir", tmp_path)[2]


def test_behind_a_proxy_every_page_links_to_the_address_that_the_browser_used(staffed):
    with nginx.serving_behind(staffed, "https://hilum.invalid:8443", other_names=("second.invalid",)) as port:
        client = log_in(f"http://127.0.0.1:{port}/", "aud")
        cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in client.cookies.items())}
        for sent, root in (
            ({}, "hilum.invalid:8443"),
            ({"Host": "hilum.invalid", "X-Forwarded-Host": "hilum.invalid"}, "hilum.invalid:8443"),
            ({"Host": "second.invalid"}, "second.invalid"),
        ):
            for app in ("", "/audit"):
                assert client.get(f"{app}/config", headers=cookie | sent).json()["root"] == f"https://{root}{app}"
