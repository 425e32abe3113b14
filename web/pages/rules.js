// The rules for a newcomer, in the sizes of the game at hand.

const slotMark = (slot) => element("b", "slot", `${slot}`);

function drawKeywords(keywords, label, lang) {
  const items = keywords.map((keyword, slot) =>
    element("li", "", slotMark(slot), " ", element("bdi", { lang }, keyword)),
  );
  return element("ul", { class: "keywords", "aria-label": label }, items);
}

// With `only`, just what that role needs in a study of recorded turns.
function drawRules(rules, { open, ontoggle, only }) {
  const code = [2, 0, 1, 3].filter((slot) => slot < rules.slots).slice(0, rules.code_length);
  const example = say.exampleText(
    writeCode(code),
    code.map((slot) => say.exampleClues[slot]),
  );
  const steps = [
    say.keywordsRule(rules),
    [say.codeRule(rules), element("div", "example red", drawKeywords(say.example.slice(0, rules.slots)), example)],
    say.decodeRule,
    only !== "decoder" && say.interceptRule(rules),
    ...(only ? [say.onlyRule[only]] : [`${say.clueRule(rules)} ${say.advice}`, say.endRule(rules)]),
  ];
  return element(
    "details",
    { class: "panel rules", open: open && "open", ontoggle },
    element("summary", "", say.howToPlay),
    element(
      "ol",
      "",
      steps.filter(Boolean).map((step) => element("li", "", step)),
    ),
  );
}
