import re
from importlib.resources import files

import pytest

SPELLING = {"zh": "[\u4e00-\u9fff]{1,5}", "en": "[a-z]{2,}"}
UNWELCOME = {
    "zh": "做爱 色情 强奸 妓女 婊子 阴茎 弱智 鬼子 他妈的 的 了 没有 是否",
    "en": "sex porn rape fuck whore penis retard faggot nigger gypsy the of and went",
}
EVERYDAY = {"zh": "喜欢 朋友 手机 学校 吃饭", "en": "water house happy friend music"}

pytestmark = pytest.mark.parametrize("lang", ["zh", "en"])


def lines(kind, lang):
    return (files("dwenv") / "data" / f"{kind}-{lang}.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize(("kind", "least"), [("deck", 1_100), ("vocabulary", 18_000)])
def test_a_list_holds_enough_distinct_plain_words(lang, kind, least):
    words = lines(kind, lang)
    assert len(set(words)) == len(words) >= least
    assert [word for word in words if not re.fullmatch(SPELLING[lang], word)] == []


def test_the_vocabulary_holds_the_deck(lang):
    assert set(lines("deck", lang)) <= set(lines("vocabulary", lang))


def test_slurs_sexual_terms_and_function_words_are_left_out(lang):
    assert set(UNWELCOME[lang].split()) & set(lines("vocabulary", lang)) == set()


def test_the_commonest_words_come_first(lang):
    assert set(EVERYDAY[lang].split()) <= set(lines("vocabulary", lang)[:2_000])
