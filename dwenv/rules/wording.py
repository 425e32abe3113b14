"""The sizes of a game in words, for messages."""

from functools import lru_cache

from dwenv.rules.sets import Code, RuleSet

NUMBERS = ("no", "one", "two", "three", "four", "five", "six")


def count_of(number: int, noun: str) -> str:
    return f"{NUMBERS[number]} {noun}{'' if number == 1 else 's'}"


@lru_cache(maxsize=1024)
def write_code(code: Code) -> str:
    return "-".join(map(str, code))


def example_code(rules: RuleSet) -> Code:
    return tuple(slot for slot in (2, 0, 1, 3) if slot < rules.slots)[: rules.code_length]
