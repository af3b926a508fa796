"""The chat app in a real browser, on a loopback port. Each test starts with an empty cache."""

import shutil
import socket
import threading
import time
from contextlib import ExitStack
from typing import NamedTuple

import pytest
import uvicorn
from langchain_openai import ChatOpenAI
from playwright.sync_api import expect, sync_playwright

from examples.chat_app import app
from tests.support.provider_stub import ProviderStub, Scripted

QUESTION = "How do I reset my password?"
REWORDED = "How can I reset my password?"
EXACT = "partcache; hit; detail=exact"
SEMANTIC = "partcache; hit; detail=semantic"
NOTHING_STORED = "partcache; fwd=miss; detail=no_candidate"

expect.set_options(timeout=30_000)


class Answer(NamedTuple):
    status: str
    text: str


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on PATH. On Debian: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def url():
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while not server.started:
            assert thread.is_alive(), "The app failed to start."
            time.sleep(0.05)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def visit(browser, url):
    """Opens the page in a new browser context, which has cookies of its own."""
    script_errors = []
    with ExitStack() as contexts:

        def open_page(account=None):
            page = contexts.enter_context(browser.new_context(base_url=url)).new_page()
            page.on("pageerror", lambda error: script_errors.append(error))
            page.goto("/")
            if account:
                sign_in(page, account)
            return page

        yield open_page
    assert not script_errors


@pytest.fixture
def provider(monkeypatch, request):
    """Puts a real client in the stand-in's place. Name it before `visit`, which starts the app."""
    with ProviderStub() as stub:
        settings = {"base_url": stub.openai_url, "api_key": "test", "max_retries": 0}
        llm = ChatOpenAI(model="gpt-4o-mini", temperature=getattr(request, "param", 0), **settings)
        monkeypatch.setattr("examples.chat_app.chat_model", lambda: llm)
        yield stub


def sign_in(page, account):
    page.get_by_label("Account").select_option(account)
    expect(page.get_by_label("Question")).to_be_enabled()


def ask(page, question):
    page.get_by_label("Question").fill(question)
    with page.expect_response("/chat") as sent:
        page.get_by_role("button", name="Send").click()
    turn = page.locator(".turn").last
    expect(turn).to_have_attribute("aria-busy", "false")
    status = sent.value.headers["cache-status"]
    expect(turn.locator(".status")).to_have_text(f"Cache-Status: {status}")
    return Answer(status, turn.locator(".answer").text_content())


def test_accounts_of_one_tenant_share_an_answer(visit):
    sales, finance = visit("acme-sales"), visit("acme-finance")
    first = ask(sales, QUESTION)
    assert first.status == NOTHING_STORED
    assert first.text.endswith(QUESTION)
    assert ask(finance, QUESTION) == (EXACT, first.text)
    assert ask(finance, REWORDED) == (SEMANTIC, first.text)


def test_an_identical_question_misses_for_the_second_tenant(visit):
    acme, globex = visit("acme-sales"), visit("globex-sales")
    ours = ask(acme, QUESTION)
    assert ask(acme, QUESTION) == (EXACT, ours.text)

    theirs = ask(globex, QUESTION)
    assert theirs.status == NOTHING_STORED
    assert theirs.text != ours.text
    assert ask(globex, REWORDED) == (SEMANTIC, theirs.text)
    assert ask(acme, REWORDED) == (SEMANTIC, ours.text)


@pytest.mark.parametrize(
    ("stored", "near_miss"),
    [
        ("Find flights from Paris to Rome", "Find flights from Rome to Paris"),
        ("Where is order 70315?", "Where is order 70316?"),
        ("Which plans include phone support?", "Which plans do not include phone support?"),
        ("How do I enable notifications?", "How do I disable notifications?"),
    ],
)
def test_a_near_miss_misses(visit, stored, near_miss):
    page = visit("acme-sales")
    first = ask(page, stored)
    assert ask(page, stored[0].lower() + stored[1:]) == (SEMANTIC, first.text)

    answer = ask(page, near_miss)
    assert answer.status.startswith("partcache; fwd=miss; ")
    assert answer.text.endswith(near_miss)


def test_a_tenant_in_the_body_is_ignored(visit):
    acme, globex = visit("acme-sales"), visit("globex-sales")
    ours = ask(acme, QUESTION)
    assert ask(acme, QUESTION) == (EXACT, ours.text)

    response = globex.request.post("/chat", data={"text": QUESTION, "tenant": "acme"})
    assert response.headers["cache-status"] == NOTHING_STORED
    assert response.text() != ours.text
    assert ask(globex, QUESTION) == (EXACT, response.text())


def test_asking_needs_a_session_that_the_server_issued(visit, url):
    page = visit()
    expect(page.get_by_label("Question")).to_be_disabled()
    assert page.request.post("/session", data={"account": "acme"}).status == 401
    body = {"text": QUESTION, "tenant": "acme"}
    assert page.request.post("/chat", data=body).status == 401
    page.context.add_cookies([{"name": "session", "value": "acme-sales", "url": url}])
    assert page.request.post("/chat", data=body).status == 401


def test_a_new_login_leaves_the_old_tenant_and_survives_a_reload(visit):
    page = visit("acme-sales")
    ask(page, QUESTION)
    sign_in(page, "globex-sales")
    expect(page.locator(".turn")).to_have_count(0)
    page.reload()
    expect(page.get_by_label("Account")).to_have_value("globex-sales")
    assert ask(page, QUESTION).status == NOTHING_STORED


def test_the_header_arrives_while_the_model_is_still_answering(provider, visit):
    finish, answer = threading.Event(), "Open Account, choose Security and follow the link."
    provider.script(Scripted(answer, hold=finish))
    page = visit("acme-sales")
    page.get_by_role("button", name=QUESTION).click()
    expect(page.locator(".status")).to_contain_text(NOTHING_STORED)
    expect(page.locator(".answer")).to_contain_text("Open")
    assert page.locator(".answer").text_content() != answer

    finish.set()
    assert ask(page, REWORDED) == (SEMANTIC, answer)
    assert provider.count == 1


@pytest.mark.parametrize("provider", [1.0], indirect=True)
def test_a_high_temperature_is_reported_as_a_bypass(provider, visit):
    assert ask(visit("acme-sales"), QUESTION).status == "partcache; fwd=bypass; detail=temperature"


@pytest.mark.parametrize("failure", [Scripted(status=500), Scripted(break_stream=True)])
def test_a_failed_answer_is_shown_as_such_and_not_cached(provider, visit, failure):
    provider.script(failure)
    page = visit("acme-sales")
    page.get_by_role("button", name=QUESTION).click()
    expect(page.get_by_role("alert")).to_contain_text("The request failed")
    assert ask(page, QUESTION).status == NOTHING_STORED


def test_markup_stays_text(visit):
    page = visit("acme-sales")
    markup = 'Is <b>café</b> <img src="data:," onerror="document.title=1"> &amp; "; hit" valid?'
    first = ask(page, markup)
    assert first.status.startswith("partcache; fwd=miss; ")
    assert first.text.endswith(markup)
    assert ask(page, markup) == (EXACT, first.text)
    expect(page.locator(".question")).to_have_text([markup, markup])
    expect(page.locator(".question *, .answer *")).to_have_count(0)
    expect(page).to_have_title("partcache help desk")


@pytest.mark.parametrize("text", [" ", "a" * 2001, None], ids=["blank", "too long", "missing"])
def test_an_unusable_question_is_refused(visit, text):
    assert visit("acme-sales").request.post("/chat", data={"text": text}).status == 422
