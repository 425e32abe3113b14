// A seat at a game: it follows the server's replies, and ends with the review.

// `after` gives what stands under the result, `progress` tells where a study has got to, and `onState` is told of each
// change. The rules open by themselves only the first time that this browser meets the `lesson`.
async function playSeat(token, { after, progress, lesson, onState }) {
  let [state, moveForm, taskName, reviewed, sending, movedElsewhere] = [];
  let rulesOpen = Boolean(lesson) && !stored(`seen ${lesson}`);

  // The form is kept while its move is owed, so that news from other seats takes neither the focus nor a word.
  function draw() {
    const name = `${state.task?.round}/${state.task?.role}/${document.documentElement.lang}`;
    if (name !== taskName) [taskName, moveForm] = [name, state.task && drawMove(state, token, send)];
    const ontoggle = ({ target }) => (rulesOpen = target.open);
    const review = (round) => {
      reviewed = round;
      show();
      document.querySelector("#rounds [aria-pressed=true]").focus();
    };
    return [
      drawStanding(state, progress?.()),
      drawRules(state.rules, { open: rulesOpen && !state.over, ontoggle, only: state.only }),
      drawFriends(state, changeSeat),
      drawLastRound(state),
      movedElsewhere && element("p", { id: "elsewhere", class: "warning", role: "alert" }, say.movedElsewhere),
      state.over ? drawResult(state, after()) : drawTask(state, moveForm),
      drawNotes(state, reviewed, review),
    ];
  }

  // `own` says that the reply follows a move that this page made.
  function accept(reply, own = false) {
    const same = (part) => JSON.stringify(part(state)) === JSON.stringify(part(reply));
    if (state && (reply.changes < state.changes || same((each) => each))) return;
    const [first, hadTask] = [!state, Boolean(state?.task)];
    const sameMove = hadTask && same((each) => each.task);
    const sameSeats = sameMove && same((each) => [each.invitations, each.friends]);
    state = reply;
    onState?.(state);
    if (sameMove) return sameSeats || byId("friends").replaceWith(drawFriends(state, changeSeat));
    if (hadTask) movedElsewhere = !own;
    show(draw);
    if (!first && (state.task || state.over || movedElsewhere)) {
      byId("now").focus({ preventScroll: true });
      (byId("elsewhere") ?? (byId("last-round") ?? byId("now")).closest("section")).scrollIntoView({
        block: "nearest",
      });
    }
  }

  const send = (move) => (sending = deliver(move));

  async function deliver(move) {
    const { round, role } = state.task;
    let reply;
    try {
      reply = await call("move", { token, body: { round, role, move } });
    } catch (error) {
      if (!["already_moved", "not_your_move"].includes(error.reason)) throw error;
      return accept(await call("seat", { token }));
    }
    rulesOpen = false;
    // Agents mostly answer at once, and then a flash of "waiting" would only distract.
    const news = !reply.task && !reply.over && call(`seat?after=${reply.changes}`, { token }).catch(() => null);
    accept((await Promise.race([news, pause(0.4)])) || reply, true);
  }

  async function changeSeat(seat, to) {
    await call("seats", { token, body: { seat, to } }).then(accept, showError);
    (byId(`link-${seat}`) ?? byId("now"))?.focus();
  }

  accept(await call("seat", { token }));
  if (lesson) stored(`seen ${lesson}`, true);
  while (!state.over) {
    // A browser opens only a few connections to one server, so a hidden tab that owes a move gives up its own.
    if (document.hidden && state.task) {
      await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
    }
    const reply = await call(`seat?after=${state.changes}`, { token });
    await sending?.catch(() => {});
    accept(reply);
  }
}

const colourOf = (seat) => seat.split("_")[0];

function drawStanding({ seat, rules, game, over, only, tieBreak }, progress) {
  const round = !over && (tieBreak ? say.tieBreak : say.round(game.rounds.length + 1, rules.rounds));
  const parts = [progress, round, !only && element("b", "", say.youAre(seatName(seat)))];
  return element(
    "p",
    `standing ${colourOf(seat)}`,
    parts.filter(Boolean).map((part) => element("span", "", part)),
  );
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
