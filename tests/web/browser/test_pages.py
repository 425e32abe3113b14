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
TIED = "tabletop,rounds=1"
ENGLAND = "\U0001f3f4\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f"
FRESH = count()
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    offers = "--agent=cipher", "--agent=<b id>=random", "--rules=dogwhistle", f"--rules={SIZED}", f"--rules={TIED}"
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
    expect(friend.locator(".move input").first).to_be_disabled()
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


def test_the_lobby(server, person):
    page = person(server.url, viewport=PHONE["viewport"])
    expect(page.locator(".rules summary")).to_be_in_viewport()
    assert "private code" in page.inner_text("#about-partner") and "Both teams" in page.inner_text("#about-rules")
    page.select_option("#opponent", "<b id>")
    assert "host has added" in page.inner_text("#about-opponent")
    page.click("#language")
    assert (page.input_value("#lang"), page.input_value("#opponent")) == ("zh", "<b id>")
    page.click("#language")
    page.select_option("#rules", SIZED)
    with page.expect_request("**/games") as sent:
        page.dblclick(".primary")
    page.wait_for_selector(".move")
    # A slow second click sends the request again, after it has been answered.
    assert page.url.endswith(server.ok("games", sent.value.post_data_json)["token"])
    expect(page.locator(".rules li").first).to_be_in_viewport()
    first = page.url
    page.reload()
    expect(page.locator("#word-0")).to_be_in_viewport()
    assert not page.locator(".rules li").first.is_visible()

    page.click("#home")
    page.click(".primary")
    page.wait_for_selector(".move")
    page.click("#home")
    expect(page.locator("#unfinished a")).to_have_count(2)
    check_page(page)
    page.click("#unfinished a >> nth=1")
    play_out(page)
    assert page.url == first
    page.click(".result .primary")
    expect(page.locator("#unfinished a")).to_have_count(1)


def test_a_second_tab_a_restart_and_an_absent_friend(server, person):
    host = person(server.url)
    host.select_option("#rules", "dogwhistle")
    host.check("#blue_0")
    host.click(".primary")
    link = host.input_value("#link-blue_0")
    host.evaluate("navigator.clipboard.writeText = () => Promise.reject(); document.execCommand = () => false")
    host.click("text=Copy")
    expect(host.locator(".invitation [role=status]")).to_contain_text("Not copied")
    own = host.context.new_page()
    own.goto(link)
    own.click(".primary")
    expect(own.locator(".problem")).to_contain_text("already have a seat")
    host.click("#invitation-blue_0")
    expect(host.locator("#link-blue_0")).not_to_have_value(link)
    friend = person(host.input_value("#link-blue_0"))
    friend.click(".primary")
    friend.wait_for_selector(".move")

    # One tab hears of the move, and the other is cut off until it sends its own.
    follower, cut_off = person(host.url), person(host.url)
    cut_off.route("**/seat?after=*", lambda route: None)
    cut_off.reload()
    follower.wait_for_selector(".move")
    cut_off.wait_for_selector(".move")
    move(host, ["q1", ENGLAND, "q3"])
    move(cut_off)
    for page in (follower, cut_off):
        expect(page.locator("#elsewhere")).to_contain_text("was not used")
    assert host.locator("#elsewhere").count() == 0

    server.stop(signal.SIGKILL)
    expect(host.locator("#connection")).to_contain_text("not answering")
    server.start()
    # Sooner than a request that waits for news would end.
    expect(host.locator("#connection")).to_be_empty(timeout=20_000)

    host.click("text=Has a friend left?")
    check_page(host)
    host.once("dialog", lambda dialog: dialog.accept())
    host.click("#agent-blue_0")
    expect(friend.locator("#screen .warning")).to_contain_text("given the seat away")
    expect(host.locator(".recap")).to_contain_text(ENGLAND)


def test_a_keyword_tie_break_is_explained(server, person):
    host = person(server.url)
    host.select_option("#rules", TIED)
    host.check("#red_1")
    host.click(".primary")
    friend = person(host.input_value("#link-red_1"))
    friend.click(".primary")
    host.wait_for_selector(".move")
    code = list(map(int, host.locator(".move label .slot").all_inner_texts()))
    move(host)
    move(friend, code=code)
    expect(host.locator("#now")).to_contain_text("name their keywords")
    assert "Tie-break" in host.inner_text(".standing") and "Round" not in host.inner_text(".standing")
    move(host, ["mine0", "mine1", "mine2", "mine3"])
    expect(host.locator(".counts .red")).to_have_text(
        "Red (your side): 0 interceptions, 0 miscommunications, 0 points, named 0 of 4 keywords"
    )
    assert "interceptions minus its miscommunications" in host.inner_text(".result")
    assert re.search("mine0.*named by red", host.inner_text(".team.blue tfoot"), re.DOTALL)
    check_page(host)


def test_both_languages_have_every_phrase(server, person):
    names = """words => Object.entries(words).flatMap(([name, value]) =>
        value.constructor === Object && name !== "sheet" ? Object.keys(value).map(key => name + key) : name)"""
    page = person(server.url)
    assert page.evaluate(f"({names})(WORDS.en)") == page.evaluate(f"({names})(WORDS.zh)")


def test_a_study_from_consent_to_its_report(tmp_path, person):
    evaluation.crossplay(["embedding"], interceptors="random", deals=2, lang="en", out=tmp_path / "run")
    (tmp_path / "study.toml").write_text(
        'title = "Word <i>study"\nconsent = """One <b id=injected>.\n\nTwo."""\ngames = 2\n'
        'participants = 3\ndeclined_text = "Return it."\ndeclined_code = "NOPE"\n'
        'completion_code = "C0DE"\ncompletion_link = "https://panel.example/done?cc=C0DE"\n'
        '[[conditions]]\nname = "read"\nrun = "run"\nrounds = 2\n'
        '[[conditions]]\nname = "crack"\nrun = "run"\nrole = "interceptor"\nrounds = 2\n'
        '[[conditions]]\nname = "play"\npartner = "cipher"\nopponent = "random"\nrules = "meta,rounds=2"\n'
    )
    with Server(tmp_path, "study.toml") as server:
        expect(person(server.url).locator(".warning")).to_contain_text("no valid participant ID")
        expect(person(f"{server.url}?PROLIFIC_PID=a1&PROLIFIC_PID=b2").locator(".warning")).to_contain_text("two diff")
        decliner, second_tab = (person(f"{server.url}?PROLIFIC_PID={who}") for who in ("no1", "p0&PROLIFIC_PID=p0"))
        decliner.click("text=I do not agree")
        expect(decliner.locator(".result")).to_contain_text(re.compile("Nothing about you.*Return it.*NOPE"))
        check_page(decliner)
        for number, options in enumerate(({}, PHONE, {})):
            link = f"{server.url}?PROLIFIC_PID=p{number}&STUDY_ID=7"
            page = person(link, **options)
            expect(page.locator(".consent > p")).to_have_text(["One <b id=injected>.", "Two."])
            check_page(page)
            page.click(".primary")
            page.wait_for_selector(".move")
            check_page(page)
            if number == 0:
                second_tab.click("text=I do not agree")
                expect(second_tab.locator(".result")).to_contain_text("your participant ID and any answers are stored")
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
        expect(person(f"{server.url}?PROLIFIC_PID=late").locator(".result")).to_contain_text("return your submission")
    results = evaluation.report(server.out, html=tmp_path / "report.html")
    page = person((tmp_path / "report.html").as_uri(), **PHONE)
    assert page.locator("#people tbody tr").count() == len(results.rates) > 3
    page.click("#people a >> nth=0")
    expect(page.locator("#game option")).to_have_count(2)
    assert page.locator("#comparisons tbody tr").count() == 2
    page.click("#participants a:has-text('p1')")
    expect(page.locator("#only-participant")).to_have_value("p1")
    expect(page.locator("#count")).to_have_text("Found 2 games.")
    check_page(page)
