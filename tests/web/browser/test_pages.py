"""Play and studies, end to end in a real browser."""

import re
import signal
from itertools import count

import pytest
from browsing import CUT_OFF, HOSTILE, axe_findings, chromium
from playwright.sync_api import expect
from serving import Server

from dwenv import evaluation
from dwenv.files.text import printable
from dwenv.replays import read_games

PHONE = {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark", "locale": "zh-CN", "has_touch": True}
SIZED = "tabletop,rounds=2,slots=5,code_length=2"
FRESH = count()
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    offers = "--agent=cipher", "--agent=<b id>=random", "--rules=dogwhistle", f"--rules={SIZED}"
    with Server(tmp_path_factory.mktemp("pages"), *offers) as server:
        yield server


@pytest.fixture
def person(browser):
    """Opens an address in a browser of its own. The test fails if a page raises, or asks another host for anything."""
    contexts, complaints = [], []

    def arrive(url, **options):
        contexts.append(browser.new_context(**options))
        page, home = contexts[-1].new_page(), url.rpartition("/")[0]
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: "Failed to load" in message.text or complaints.append(message.text))
        page.on("request", lambda request: request.url.startswith(home) or complaints.append(request.url))
        page.goto(url)
        return page

    yield arrive
    for context in contexts:
        context.close()
    assert complaints == []


def check_page(page):
    assert axe_findings(page) == [] and page.evaluate(CUT_OFF) == []
    assert not re.search(r"undefined|null|(?<!=)false|NaN|\[object", page.inner_text("body"))


def send(page):
    form = page.query_selector(".move")
    page.click(".move .primary")
    page.wait_for_function("form => !form.isConnected", arg=form)


def move(page, words=None, code=None):
    page.wait_for_selector(".move")
    for at, box in enumerate(page.locator(".move .field input").all()):
        box.fill(words[at] if words else f"q{next(FRESH)}")
    for at, group in enumerate(page.locator(".move fieldset").all()):
        group.locator("input").nth(code[at] if code else at).check()
    send(page)


def play_out(page):
    while page.wait_for_selector(".move, .result").get_attribute("class") != "result":
        move(page)


def test_two_people_play_one_game_through_a_reload_and_a_kill(server, person):
    host = person(server.url)
    host.select_option("#rules", SIZED)
    host.select_option("#opponent", "<b id>")
    host.check("#red_1")
    assert "5 secret keywords" in host.inner_text(".rules") and host.locator("#partner").count() == 0
    check_page(host)
    host.click(".primary")
    link = host.input_value("#link-red_1")
    check_page(host)
    friend = person(link, **PHONE)
    friend.click("text=入座")
    expect(friend.locator("#now")).to_contain_text("正在等待红队 0")
    host.fill("#word-0", "half")
    expect(host.locator("#invitations")).to_have_count(0)
    late = person(link)
    late.click(".primary")
    expect(late.locator(".problem")).to_contain_text("already taken")

    keywords = host.locator(".task .keywords bdi").all_inner_texts()
    host.fill("#word-1", f"a {keywords[3].upper()}")
    expect(host.locator("#word-1-fault")).to_contain_text(f"may not hold your keyword “{keywords[3]}”")
    check_page(host)
    host.reload()
    expect(host.locator("#word-0")).to_have_value("half")
    code = list(map(int, host.locator(".move label .slot").all_inner_texts()))
    clues = [HOSTILE[6], HOSTILE[4]]
    move(host, clues)
    expect(friend.locator("legend")).to_have_text(list(map(printable, clues)))
    check_page(friend)

    server.stop(signal.SIGKILL)
    expect(host.locator("#connection")).to_contain_text("not answering")
    for group, slot in zip(friend.locator(".move fieldset").all(), code, strict=True):
        group.locator("input").nth(slot).tap()
    friend.click(".move .primary")
    server.start()
    expect(host.locator(".recap")).to_contain_text("Your team read its code")
    expect(host.locator("#connection")).to_be_empty()
    assert host.locator(".red .sheet tbody .clue").nth(code[0]).inner_text() == clues[0]
    assert host.locator(".blue .keyword bdi").all_inner_texts() == ["?"] * 5

    code = list(map(int, friend.locator(".move label .slot").all_inner_texts()))
    move(friend)
    expect(friend.locator("#now")).to_have_text("拦截对方的密码")
    check_page(friend)
    move(friend)
    move(host, code=code)
    play_out(host)
    expect(friend.locator(".result")).to_be_visible()
    record = list(read_games(server.out))[-1]
    assert host.inner_text("#now") == ("You lost", "A draw", "You won")[1 + record.outcome.payoff("red")]
    assert friend.locator(".blue .keyword bdi").all_inner_texts() == list(record.keywords[1])
    assert (record.turns[0].clues, record.match.red.name, len(record.people)) == (tuple(clues), "person", 2)
    host.click("#rounds button >> nth=0")
    assert host.locator(".red .turn .clues td").all_inner_texts() == list(map(printable, clues))
    for page in (host, friend):
        assert page.locator("#injected").count() == 0 and "<b id>" in page.inner_text(".team.blue h3")
        check_page(page)


def test_a_game_by_keyboard_and_input_method(server, person):
    page = person(server.url, **PHONE)
    check_page(page)
    page.press("#seat", "Tab")
    page.press(".primary", "Enter")
    page.focus("#word-0")
    keyword = max(page.locator(".task .keywords bdi").all_inner_texts(), key=len)
    method = page.context.new_cdp_session(page)
    method.send("Input.imeSetComposition", {"text": "ni hao", "selectionStart": 6, "selectionEnd": 6})
    method.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229})
    method.send("Input.insertText", {"text": keyword[0]})
    expect(page.locator("#word-0")).to_be_focused()
    expect(page.locator("#word-0-fault")).to_contain_text("关键词")
    page.keyboard.press("Backspace")
    for clue in ("龘", "🎹", "x1"):
        page.keyboard.insert_text(clue)
        page.keyboard.press("Enter")
    expect(page.locator("#now")).to_have_text("解读队友的线索")
    expect(page.locator("#now")).to_be_focused()
    for key in ("Tab", "Space") * 3:
        page.keyboard.press(key)
    page.keyboard.press("Enter")
    expect(page.locator(".move .problem")).to_contain_text("0 号选了两次")
    for key in ("ArrowRight", "ArrowRight", "Shift+Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#last-round")).to_have_text("第 2 回合")
    page.click("#language")
    expect(page.locator("#last-round")).to_have_text("Round 2")
    play_out(page)
    record = list(read_games(server.out))[-1]
    assert (record.lang, record.turns[0].clues, record.turns[2].decode) == ("zh", ("龘", "🎹", "x1"), (0, 1, 2))


def test_both_languages_have_every_phrase(server, person):
    names = """words => Object.entries(words).flatMap(([name, value]) =>
        value.constructor === Object && name !== "sheet" ? Object.keys(value).map(key => name + key) : name)"""
    page = person(server.url)
    assert page.evaluate(f"({names})(WORDS.en)") == page.evaluate(f"({names})(WORDS.zh)")


def test_a_study_from_consent_to_its_report(tmp_path, person):
    evaluation.crossplay(["embedding"], interceptors="random", deals=2, lang="en", out=tmp_path / "run")
    (tmp_path / "study.toml").write_text(
        'title = "Word <i>study"\nconsent = """One <b id=injected>.\n\nTwo."""\ngames = 2\n'
        'completion_code = "C0DE"\ncompletion_link = "https://panel.example/done?cc=C0DE"\n'
        '[[conditions]]\nname = "read"\nrun = "run"\nrounds = 2\n'
        '[[conditions]]\nname = "crack"\nrun = "run"\nrole = "interceptor"\nrounds = 2\n'
        '[[conditions]]\nname = "play"\npartner = "cipher"\nopponent = "random"\nrules = "meta,rounds=2"\n'
    )
    with Server(tmp_path, "study.toml") as server:
        expect(person(server.url).locator(".warning")).to_contain_text("no valid participant ID")
        for number, options in enumerate(({}, PHONE, {})):
            link = f"{server.url}?PROLIFIC_PID=p{number}&STUDY_ID=7"
            page = person(link, **options)
            expect(page.locator(".consent > p")).to_have_text(["One <b id=injected>.", "Two."])
            check_page(page)
            page.click(".primary")
            page.wait_for_selector(".move")
            check_page(page)
            assert not re.search("cipher|embedding|random", page.inner_text("body"))
            play_out(page)
            check_page(page)
            page.click(".result .primary")
            page = person(link, **options)
            expect(page.locator(".standing")).to_contain_text("Game 2 of 2")
            play_out(page)
            page.click(".result .primary")
            expect(page.locator("#code")).to_have_text("C0DE")
            assert page.get_attribute(".result a", "href").endswith("cc=C0DE")
        check_page(page)
    results = evaluation.report(server.out, html=tmp_path / "report.html")
    page = person((tmp_path / "report.html").as_uri(), **PHONE)
    assert page.locator("#people tbody tr").count() == len(results.rates) > 3
    page.click("#people a >> nth=0")
    expect(page.locator("#game option")).to_have_count(2)
    check_page(page)
