// A seat at a game: it follows the server's replies, and ends with the review.

// `after` gives what stands under the result, and `progress` tells where a study has got to.
async function sit(token, { after, progress, teach }) {
  let [state, moveForm, taskName, reviewed] = [];
  let wake = () => {};
  const rulesState = { open: teach };

  // The form is kept while its move is owed, so that news from other seats takes neither the focus nor a word.
  function draw() {
    const name = `${state.task?.round}/${state.task?.role}/${document.documentElement.lang}`;
    if (name !== taskName) [taskName, moveForm] = [name, state.task && drawMove(state, token, send)];
    const rules = drawRules(state.rules, { ...rulesState, only: state.only });
    rules.ontoggle = () => (rulesState.open = rules.open);
    const review = (round) => {
      reviewed = round;
      show();
      document.querySelector("#rounds [aria-pressed=true]").focus();
    };
    return [
      drawStanding(state, progress?.()),
      teach && !state.over && rules,
      drawInvitations(state),
      state.over ? drawResult(state, after()) : [drawLastRound(state), drawTask(state, moveForm)],
      drawNotes(state, reviewed, review),
      !teach && rules,
    ].flat();
  }

  function accept(reply) {
    if (state && (reply.changes < state.changes || JSON.stringify(reply) === JSON.stringify(state))) return;
    const sameMove = state?.task && JSON.stringify(state.task) === JSON.stringify(reply.task);
    const first = !state;
    state = reply;
    if (sameMove) return byId("invitations")?.replaceWith(drawInvitations(state) || "");
    show(draw);
    if (!first && (state.task || state.over)) {
      byId("now").focus({ preventScroll: true });
      (byId("last-round") ?? byId("now")).closest("section").scrollIntoView({ block: "nearest" });
    }
  }

  async function send(move) {
    const { round, role } = state.task;
    const reply = await call("move", { token, body: { round, role, move } }).catch((error) => {
      // Another tab has moved for this seat.
      if (["already_moved", "not_your_move"].includes(error.reason)) return call("seat", { token });
      throw error;
    });
    [teach, rulesState.open] = [false, false];
    // Agents mostly answer at once, and then a flash of "waiting" would only distract.
    const settled = settle(reply);
    const soon = await Promise.race([settled, pause(0.4)]);
    accept(soon ?? reply);
    wake();
  }

  async function settle(reply) {
    return reply.task || reply.over
      ? reply
      : call(`seat?after=${reply.changes}`, { token }).then((next) => (next.task || next.over ? next : undefined));
  }

  accept(await call("seat", { token }));
  while (!state.over) {
    if (state.task && !Object.keys(state.invitations).length) await new Promise((resume) => (wake = resume));
    else accept(await call(`seat?after=${state.changes}`, { token }));
  }
}

const colourOf = (seat) => seat.split("_")[0];

function drawStanding({ seat, rules, game, over, only }, progress) {
  const round = !over && game.rounds.length < rules.rounds && say.round(game.rounds.length + 1, rules.rounds);
  const parts = [progress, round, !only && element("b", "", say.youAre(seatName(seat)))];
  return element(
    "p",
    `standing ${colourOf(seat)}`,
    parts.filter(Boolean).map((part) => element("span", "", part)),
  );
}

function drawInvitations({ invitations, seat }) {
  const rows = Object.entries(invitations).map(([other, key]) => {
    const link = element("input", {
      id: `link-${other}`,
      readonly: "readonly",
      value: new URL(`#join=${key}`, location.href).href,
    });
    const copy = async ({ target }) => {
      link.select();
      // The clipboard's own interface exists only on https and on loopback.
      await (navigator.clipboard?.writeText(link.value).catch(() => {}) ?? document.execCommand("copy"));
      target.textContent = say.copied;
    };
    const label = `${seatName(other)} · ${colourOf(other) === colourOf(seat) ? say.yourPartner : say.anOpponent}`;
    return element(
      "div",
      "invitation",
      element("label", { for: link.id }, label),
      link,
      element("button", { onclick: copy }, say.copy),
    );
  });
  const local = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  const note = element("p", "note", say.inviteNote, local && ` ${say.localNote}`);
  return rows.length > 0 && element("section", { id: "invitations" }, element("h2", "", say.invite), note, rows);
}

function drawLastRound({ game, seat, only }) {
  const turns = game.rounds.at(-1)?.turns ?? [];
  const lines = turns.map((turn, side) => {
    const team = game.teams[side];
    const ours = team.seats.includes(seat);
    if (only && !turn[only]) return null;
    let verdicts = [
      turn.decoder[2] ? say.read(ours) : say.misread(ours),
      turn.interceptor && (turn.interceptor[2] ? say.intercepted(ours) : say.safe(ours)),
    ];
    if (only) verdicts = [say.answer(turn[only][2])];
    if (!turn.clues) verdicts = [say.forfeited(ours)];
    const meant = turn.clues?.map((clue, at) =>
      element("span", { lang: game.lang }, element("bdi", "", clue), " ", slotMark(turn.code[at])),
    );
    return element(
      "li",
      team.colour,
      element("b", "", verdicts.filter(Boolean).join(" ")),
      element("span", "meant", meant),
    );
  });
  const heading = element("h2", { id: "last-round" }, say.lastRound(game.rounds.length));
  return lines.some(Boolean) && element("section", "recap", heading, element("ul", { id: "recap" }, lines));
}

function drawTask({ task, game, seat, waiting, stalled }, moveForm) {
  const own = game.teams.find((team) => team.seats.includes(seat));
  const facesRivals = ["interceptor", "keyword_guesser"].includes(task?.role);
  const colour = facesRivals ? game.teams.find((team) => team !== own).colour : own.colour;
  const heading = task ? say.tasks[task.role] : say.waiting(waiting.map(seatName));
  return element(
    "section",
    `task ${colour}`,
    element("h2", { id: "now", tabindex: "-1", "aria-describedby": game.rounds.length > 0 && "recap" }, heading),
    task && element("p", "note", say.hints[task.role](task.code && writeCode(task.code))),
    own.keywords && (!task || task.role === "encoder") && drawKeywords(own.keywords, say.yourKeywords, game.lang),
    stalled && !task && element("p", "warning", say.stalled),
    moveForm,
  );
}

function drawResult(state, after) {
  const { game, seat, outcome, only } = state;
  const answers = only && game.rounds.map(({ turns }) => turns[0][only]).filter(Boolean);
  const result = outcome && (outcome.winner ? (outcome.winner === colourOf(seat) ? "won" : "lost") : "drawn");
  const heading = only ? say.score(answers.filter(([, , right]) => right).length, answers.length) : say.result[result];
  const reason = outcome && element("p", "", say.reasons[outcome.reason]);
  return [
    drawLastRound(state),
    element("section", "result", element("h2", { id: "now", tabindex: "-1" }, heading), reason, after),
  ];
}

// The server has left out whatever the seat may not know, so the spectator's picture is the seat's.
function drawNotes({ game, seat, only, outcome, people, agents }, reviewed, review) {
  const last = game.rounds.length - 1;
  const round = outcome ? (reviewed ?? last) : last;
  const known = picture(game, { round, phase: outcome && round === last ? END : REVEAL }, SPECTATOR);
  Object.assign(known, { roundLimit: Math.max(round + 1, 1) }, only && { guessers: [only] });
  const teams = known.teams.map((team, side) => {
    const { seats } = game.teams[side];
    const names = seats.map((each) => (each === seat ? say.you : people.includes(each) ? say.friend : agents[each]));
    const name = names.every(Boolean) ? [...new Set(names)].join(" + ") : seats.includes(seat) && say.yourTeam;
    const entrant = name && !only ? { name, encoder: name, decoder: name, interceptor: name } : null;
    const keywords = outcome || seats.includes(seat) ? team.keywords : undefined;
    const shown = { ...team, entrant, keywords, tokens: only ? undefined : team.tokens };
    return (team.encodes || !only) && drawTeam(known, shown, { withTurn: Boolean(outcome) });
  });
  const rounds = game.rounds.map((_, at) =>
    element(
      "button",
      { "aria-pressed": `${at === round}`, "aria-label": say.lastRound(at + 1), onclick: () => review(at) },
      `${at + 1}`,
    ),
  );
  return element(
    "section",
    "",
    element("h2", "", outcome ? say.review : say.notes),
    element("p", "note", outcome ? say.reviewNote : say.notesNote),
    outcome && element("div", { id: "rounds", class: "buttons" }, element("span", "", LABELS.round), rounds),
    element("div", { class: only ? "teams alone" : "teams", lang: game.lang }, teams),
  );
}
