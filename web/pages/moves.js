// The forms in which a seat makes its move. What is typed or chosen survives a reload.

function drawMove({ task, game, seat }, token, send) {
  const keywords = game.teams.find((team) => team.seats.includes(seat)).keywords;
  const name = `${token}/${task.round}/${task.role}`;
  const draft = storedInTab("draft")?.name === name ? storedInTab("draft").move : [];
  const draw = { encoder: clueFields, keyword_guesser: keywordFields }[task.role] ?? guessFields;
  const { fields, read, problem } = draw({ task, keywords, token, draft, lang: game.lang, slots: game.slots });

  // A move that is on its way cannot be called back, so its fields are locked until the server has answered.
  async function sendLocked() {
    const [inputs, button] = [made.querySelectorAll("input"), made.querySelector(".primary")];
    const lock = (locked) => {
      inputs.forEach((input) => (input.disabled = locked));
      button.textContent = locked ? say.sending : say.send[task.role];
    };
    button.focus({ preventScroll: true });
    lock(true);
    await send(read()).finally(() => lock(false));
  }
  const made = form(`move ${task.role}`, fields, say.send[task.role], async () => (await problem()) ?? sendLocked());
  made.addEventListener("input", () => storedInTab("draft", { name, move: read() }));
  return made;
}

// Enter goes on to the next box, unless it is only ending an input method's composition.
function textBoxes(number, draft, lang) {
  const boxes = Array.from({ length: number }, (_, at) =>
    element("input", {
      id: `word-${at}`,
      lang,
      value: draft[at],
      maxlength: 200,
      autocapitalize: "none",
      enterkeyhint: at < number - 1 ? "next" : "send",
      onkeydown: (event) => {
        if (event.key !== "Enter") return;
        // Safari ends the composition before it tells of the key, and marks that only by this code.
        const composing = event.isComposing || event.keyCode === 229;
        if (composing || boxes[at + 1]) event.preventDefault();
        if (!composing) boxes[at + 1]?.focus();
      },
    }),
  );
  return { boxes, read: () => boxes.map((box) => box.value.trim().toWellFormed?.() ?? box.value.trim()) };
}

const pastClues = (clues, lang) =>
  clues.length
    ? element(
        "span",
        { class: "past", lang },
        clues.map((clue) => element("bdi", "", clue)),
      )
    : element("span", "past none", say.nothingYet);

// The server judges the clues as they are typed, so that the page need not know the rules.
function clueFields({ task, keywords, token, draft, lang }) {
  const { boxes, read } = textBoxes(task.code.length, draft, lang);
  const notes = boxes.map((box) => element("p", { class: "problem", id: `${box.id}-fault`, "aria-live": "polite" }));
  let timer;

  async function check(sending) {
    const clues = read();
    const { faults } = await call("check", { token, body: { clues } }).catch(() => ({ faults: [] }));
    // They were changed while the server was being asked.
    if (`${clues}` !== `${read()}`) return sending ? check(true) : faults;
    faults.forEach((fault, at) => {
      const told = fault && (sending || clues[at]);
      notes[at].textContent = told ? say.faults[fault.rule](fault.keyword) : "";
      boxes[at].ariaInvalid = Boolean(told);
    });
    return faults;
  }

  function checkSoon(event) {
    clearTimeout(timer);
    // Half-composed pinyin is no clue yet.
    if (!event.isComposing) timer = setTimeout(check, 250);
  }

  const fields = task.code.map((slot, at) => {
    boxes[at].setAttribute("aria-describedby", notes[at].id);
    for (const kind of ["input", "compositionend"]) boxes[at].addEventListener(kind, checkSoon);
    const label = element(
      "label",
      { for: boxes[at].id },
      `${say.clueFor(at + 1)} `,
      slotMark(slot),
      " ",
      element("b", { lang }, keywords[slot]),
    );
    return element(
      "div",
      "field",
      label,
      boxes[at],
      task.history[slot].length > 0 && pastClues(task.history[slot], lang),
      notes[at],
    );
  });

  async function problem() {
    clearTimeout(timer);
    const wrong = boxes[(await check(true)).findIndex(Boolean)];
    wrong?.focus();
    return wrong && "";
  }
  return { fields: element("div", "fields", fields), read, problem };
}

function keywordFields({ task, draft, lang }) {
  const { boxes, read } = textBoxes(task.history.length, draft, lang);
  const fields = boxes.map((box, slot) =>
    element(
      "div",
      "field",
      element("label", { for: box.id }, slotMark(slot), " ", pastClues(task.history[slot], lang)),
      box,
    ),
  );
  return { fields: element("div", "fields", fields), read, problem: () => undefined };
}

function guessFields({ task, keywords, draft, lang, slots }) {
  const intercepts = task.role === "interceptor";
  const groups = task.clues.map((clue, at) => {
    const choices = slots.map((slot) =>
      element(
        "label",
        "choice",
        element("input", {
          type: "radio",
          name: `clue-${at}`,
          value: `${slot}`,
          checked: draft[at] === slot && "checked",
        }),
        slotMark(slot),
        intercepts
          ? element("span", "unseen", task.history[slot].join(", "))
          : element("bdi", { lang }, keywords[slot]),
      ),
    );
    return element(
      "fieldset",
      "",
      element("legend", { lang }, element("bdi", "", clue)),
      element("div", "choices", choices),
    );
  });
  const history = slots.map((slot) => element("li", "", slotMark(slot), " ", pastClues(task.history[slot], lang)));
  const read = () => groups.map((group) => Number(group.querySelector(":checked")?.value ?? -1));

  function problem() {
    const code = read();
    const twice = code.find((slot, at) => code.indexOf(slot) !== at);
    if (code.includes(-1)) return say.unanswered;
    return twice === undefined ? undefined : say.twice(twice);
  }
  return { fields: [intercepts && element("ul", "history", history), groups], read, problem };
}
