// Steps through the games that games.py describes. What a seat may know is decided in `picture` alone, and the
// drawing code is given nothing else of a game's secrets. Text reaches the page only as text nodes.
"use strict";

const SPECTATOR = "spectator";
const GUESSERS = ["decoder", "interceptor"];
// The phases, in the order in which they come.
const [DEAL, CLUES, GUESSES, REVEAL, TIE_BREAK, END] = [0, 1, 2, 3, 4, 5];
const PHASE_OF = { encoder: CLUES, decoder: GUESSES, interceptor: GUESSES, keyword_guesser: TIE_BREAK };

// What is known

function stepsOf(game) {
  const steps = [{ round: -1, phase: DEAL }];
  game.rounds.forEach((_, round) => {
    const phases = game.scored ? [CLUES, GUESSES, REVEAL] : [CLUES, REVEAL];
    if (game.tieBreak && round === game.lastCounted) phases.push(TIE_BREAK);
    steps.push(...phases.map((phase) => ({ round, phase })));
  });
  return [...steps, { round: game.rounds.length - 1, phase: END }];
}

// The game as the seat knew it at this step. What it did not know is left undefined, and a forfeit is null.
function picture(game, { round, phase }, seat) {
  const isMine = (owner) => seat === SPECTATOR || seat === owner;
  const isMyMove = (move) => isMine(move.seat) && move.round === round && PHASE_OF[move.role] <= phase;
  const lastRevealed = phase >= REVEAL ? round : round - 1;

  function turnAsKnown(turn, number) {
    const revealed = number <= lastRevealed;
    const wroteIt = isMine(turn.encoder);
    const readsIt = GUESSERS.some((role) => turn[role] && isMine(turn[role][0]));
    const known = { revealed, encoder: turn.encoder };
    if (revealed || wroteIt) known.code = turn.code;
    if (revealed || wroteIt || readsIt) known.clues = turn.clues;
    for (const role of GUESSERS.filter((each) => turn[each])) {
      const [guesser, guess, right] = turn[role];
      known[role] = { seat: guesser };
      if (game.scored && (revealed || (phase === GUESSES && isMine(guesser)))) known[role].guess = guess;
      if (game.scored && revealed) known[role].right = right;
    }
    return known;
  }

  const tieBroken = game.tieBreak && (round > game.lastCounted || (round === game.lastCounted && phase >= TIE_BREAK));
  const teams = game.teams.map((team, side) => {
    const rivals = game.teams[1 - side];
    return {
      colour: team.colour,
      entrant: team.entrant,
      encodes: team.keywords !== null,
      rivalsEncode: rivals.keywords !== null,
      keywords: team.seats.some(isMine) ? team.keywords : undefined,
      tokens: game.scored ? (game.rounds[lastRevealed]?.tokens[side] ?? [0, 0]) : undefined,
      turns: game.rounds
        .slice(0, round + 1)
        .flatMap(({ turns }, number) => (turns[side] ? [turnAsKnown(turns[side], number)] : [])),
      namedByRivals: tieBroken && isMine(rivals.keywordGuesser) ? rivals.keywordGuess : undefined,
    };
  });
  return {
    round,
    phase,
    teams,
    lang: game.lang,
    rules: game.rules,
    scored: game.scored,
    roundLimit: game.roundLimit,
    slots: game.slots,
    codeLength: game.codeLength,
    playedOut: game.outcome !== null && round > game.lastCounted,
    outcome: phase === END ? game.outcome : undefined,
    faults: game.faults.filter(isMyMove),
    transcripts: game.transcripts.filter(isMyMove),
  };
}

// Drawing

function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  made.append(...children.flat().filter(Boolean));
  return made;
}

function spanning(columns, cell) {
  cell.colSpan = columns;
  return cell;
}

const byId = (id) => document.getElementById(id);
const words = (name) => name.replace("_", " ");
const isLegal = (code, slots) => new Set(code.filter((slot) => slots.includes(slot))).size === code.length;
const writeCode = (code) => code.join(code.some((slot) => slot < 0) ? "," : "-");

function drawTeam(known, team) {
  const { entrant } = team;
  const roles = ["encoder", ...GUESSERS].filter((role) => (role === "interceptor" ? team.rivalsEncode : team.encodes));
  const players = entrant && roles.some((role) => entrant[role] !== entrant.name) ? roles : [];
  const heading = element("h3", "", element("span", "colour", team.colour), element("bdi", "", entrant?.name));
  const cast = players.map((role) => element("span", "", `${role} `, element("bdi", "", entrant[role])));
  const absence = known.scored ? "This side only intercepts." : "This side's turns were not recorded.";
  return element(
    "article",
    `team ${team.colour}${team.encodes ? "" : " lone"}`,
    element("div", "banner", heading, team.tokens && drawTokens(team)),
    element("p", "cast", cast),
    team.encodes ? [drawTurn(known, team), drawSheet(known, team)] : element("p", "note", absence),
  );
}

function drawTokens({ tokens: [interceptions, miscommunications], encodes, rivalsEncode }) {
  const count = (kind, number) =>
    element("span", `${kind}${number ? " some" : ""}`, `${kind} `, element("b", "", `${number}`));
  return element(
    "div",
    "tokens",
    rivalsEncode && count("interceptions", interceptions),
    encodes && count("miscommunications", miscommunications),
  );
}

// This round's clues in the order given, over the slot that each player put them in.
function drawTurn(known, team) {
  const turn = team.turns[known.round];
  const notice = (text) => element("div", "turn waiting", text);
  if (!turn) return notice("No clues yet.");
  if (turn.clues === undefined) return notice("This seat is not shown these clues until the reveal.");

  const row = (classes, label, seat, cells) =>
    element("tr", classes, element("th", "", label, seat && element("small", "", words(seat))), cells);
  const wide = (text) => spanning(known.codeLength, element("td", "absent", text));
  const slots = (code, truth) =>
    code.map((slot, at) =>
      element(
        "td",
        truth && (slot === truth[at] ? "right" : "wrong"),
        element("b", "slot", `${slot}`),
        element("bdi", "", team.keywords?.[slot]),
      ),
    );
  const guessRow = (role) => {
    if (!turn[role]) return row(role, role, "", wide("No interception in this round"));
    const { seat, guess } = turn[role];
    if (!turn.clues) return row(role, role, seat, wide("Nothing to guess"));
    if (guess === undefined) return row(role, role, seat, wide("…"));
    return row(role, role, seat, guess ? slots(guess, turn.revealed && turn.code) : wide("Forfeited"));
  };
  const clues = turn.clues?.map((clue) => element("td", "", element("bdi", "", clue))) ?? wide("Forfeited");
  const table = element(
    "table",
    "",
    row("clues", "clues", turn.encoder, clues),
    row("code", "code", "", turn.code ? slots(turn.code) : wide("Secret")),
    known.scored && GUESSERS.map(guessRow),
  );
  return element("div", "turn", table);
}

// The note sheet: each clue under its keyword, once the seat knows which that is.
function drawSheet(known, team) {
  const columns = known.scored ? ["code", "decode", "intercept"] : ["code"];
  const keywords = known.slots.map((slot) =>
    element(
      "th",
      team.keywords ? "keyword" : "keyword secret",
      element("b", "slot", `${slot}`),
      element("bdi", "", team.keywords?.[slot] ?? "?"),
    ),
  );
  const rows = Array.from({ length: Math.max(known.roundLimit, team.turns.length) }, (_, round) => {
    const turn = team.turns[round];
    const clues = known.slots.map((slot) => element("td", "clue", turn?.code && turn.clues?.[turn.code.indexOf(slot)]));
    return element(
      "tr",
      round === known.round && known.phase !== END ? "now" : "",
      element("th", "", `${round + 1}`),
      clues,
      element("td", "code", turn?.code && writeCode(turn.code)),
      known.scored && GUESSERS.map((role) => drawVerdict(turn, role, known.slots)),
    );
  });
  const headings = columns.map((column) => element("th", "code", column));
  const table = element(
    "table",
    "sheet",
    element("thead", "", element("tr", "", element("th", "round"), keywords, headings)),
    element("tbody", "", rows),
    team.namedByRivals !== undefined && drawTieBreak(team.namedByRivals, known.slots, columns.length),
  );
  return element("div", "scroll", table);
}

function drawVerdict(turn, role, slots) {
  if (!turn?.revealed || !turn[role]) return element("td", "code");
  const { guess, right } = turn[role];
  const cell = (...text) => element("td", `code ${role} ${right ? "right" : "wrong"}`, ...text);
  if (!guess) return cell(right ? "conceded" : "forfeit");
  return cell(`${writeCode(guess)} ${right ? "✓" : "✗"}`, !isLegal(guess, slots) && element("small", "", "illegal"));
}

function drawTieBreak(named, slots, columns) {
  const guesses = slots.map((slot) => element("td", "clue", named?.[slot]));
  const label = spanning(columns, element("td", "code", named ? "named by the opponents" : "the opponents forfeited"));
  return element("tfoot", "", element("tr", "", element("th"), guesses, label));
}

function drawPrivate({ faults, transcripts }) {
  const who = (move) => `${words(move.seat)}, as ${words(move.role)}`;
  const message = ([speaker, text]) => element("div", "message", element("b", "", speaker), element("pre", "", text));
  return [
    ...faults.map((fault) =>
      element("p", "fault", element("b", "", `${who(fault)}, forfeited (${fault.rule}): `), fault.detail),
    ),
    ...transcripts.map((each) =>
      element("details", "", element("summary", "", `Transcript of ${who(each)}`), each.messages.map(message)),
    ),
  ];
}

function describeStep({ round, phase, rules, scored, outcome, playedOut }) {
  if (phase === DEAL) return ["The deal", `Keywords are dealt, under ${rules} rules.`];
  if (phase === TIE_BREAK) return ["Tie-break", "Each team names the other's keywords."];
  if (phase === END && outcome) {
    return [outcome[0].toUpperCase() + outcome.slice(1), playedOut ? "Play went on after the game was decided." : ""];
  }
  if (phase === END) return ["The record ends", scored ? "The game is unfinished." : "It holds no guesses or result."];
  const name = { [CLUES]: "clues", [GUESSES]: "guesses", [REVEAL]: "reveal" }[phase];
  return [`Round ${round + 1}: ${name}`, playedOut ? "The game is already decided, and is being played out." : ""];
}

// Controls

function describePairing({ teams }) {
  const [red, blue] = teams.map(({ entrant }) => {
    if (!entrant) return undefined;
    const { name, encoder, interceptor } = entrant;
    return name !== interceptor && name.startsWith(`${encoder} → `) ? `${name} (interceptor ${interceptor})` : name;
  });
  if (red === undefined) return "Players not recorded";
  return red === blue ? `${red}, on both sides` : `${red} against ${blue}`;
}

const pairings = new Map();
for (const game of JSON.parse(byId("games").textContent)) {
  const name = describePairing(game);
  pairings.set(name, [...(pairings.get(name) ?? []), game]);
}
const chosen = { games: [], game: 0, step: 0, seat: SPECTATOR };

function choose(change) {
  Object.assign(chosen, change);
  const game = chosen.games[chosen.game];
  const steps = stepsOf(game);
  const seats = [SPECTATOR, ...game.teams.flatMap((team) => team.seats)];
  chosen.step = Math.max(0, Math.min(chosen.step, steps.length - 1));
  if (!seats.includes(chosen.seat)) chosen.seat = SPECTATOR;

  if (change.games || change.seat) listGames();
  for (const button of byId("seats").children) {
    button.hidden = !seats.includes(button.value);
    button.setAttribute("aria-pressed", button.value === chosen.seat);
  }
  // Not `disabled`, with which a button that has the focus can swallow the arrow keys.
  for (const id of ["first", "back"]) byId(id).setAttribute("aria-disabled", chosen.step === 0);
  for (const id of ["next", "last"]) byId(id).setAttribute("aria-disabled", chosen.step === steps.length - 1);

  const known = picture(game, steps[chosen.step], chosen.seat);
  const [headline, remark] = describeStep(known);
  byId("status").replaceChildren(element("b", "", headline), " ", remark);
  byId("teams").lang = known.lang;
  byId("teams").replaceChildren(...known.teams.map((team) => drawTeam(known, team)));
  byId("private").replaceChildren(...drawPrivate(known));
}

// Only the spectator's list tells how a game ends, or what its keywords are.
function listGames() {
  const options = chosen.games.map((game, at) => {
    const name = game.deal === null ? `${at + 1} of ${chosen.games.length}` : `deal ${game.deal}`;
    const spoiler = game.outcome ?? game.teams[0].keywords.join(", ");
    return new Option(chosen.seat === SPECTATOR ? `${name}: ${spoiler}` : name, at, false, at === chosen.game);
  });
  byId("game").replaceChildren(...options);
}

for (const seat of [SPECTATOR, "red_0", "red_1", "blue_0", "blue_1"]) {
  const button = element("button", seat.split("_")[0], words(seat));
  button.value = seat;
  button.onclick = () => choose({ seat });
  byId("seats").append(button);
}
byId("pairing").append(...[...pairings.keys()].map((name) => new Option(name, name)));
byId("pairing").onchange = () => choose({ games: pairings.get(byId("pairing").value), game: 0, step: 0 });
byId("game").onchange = () => choose({ game: byId("game").selectedIndex, step: 0 });
byId("first").onclick = () => choose({ step: 0 });
byId("back").onclick = () => choose({ step: chosen.step - 1 });
byId("next").onclick = () => choose({ step: chosen.step + 1 });
byId("last").onclick = () => choose({ step: Infinity });
document.addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!move || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (event.target.closest("section:not(#viewer)")) return;
  // A list that was just used would otherwise take the key, and change the game.
  event.preventDefault();
  choose({ step: chosen.step + move });
});
byId("pairing").onchange();
