// The viewer's controls. The address holds the filters, the game, the seat and the step, and all is drawn from it.
"use strict";

function drawPrivate({ faults, transcripts, abridged }) {
  const who = (move) => `${seatName(move.seat)}, as ${move.role.replace("_", " ")}`;
  const message = ([speaker, text]) => element("div", "message", element("b", "", speaker), element("pre", "", text));
  return [
    ...(abridged ? [element("p", "note", "This game's transcripts did not fit. Replay it alone to read them.")] : []),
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

// Filters. A game passes if one of its sides meets them all.

const GAMES = JSON.parse(byId("games").textContent);
// How many games each set of players had, in or out of the sample.
const TOTALS = JSON.parse(byId("totals").textContent);
const FACTS = {
  run: (game) => game.run,
  condition: (game) => game.condition,
  participant: (game) => game.participants,
  entrant: (game, side) => game.teams[side].entrant?.name,
  opponent: (game, side) => game.teams[1 - side].entrant?.name,
  encoder: (game, side) => game.teams[side].entrant?.encoder,
  decoder: (game, side) => game.teams[side].entrant?.decoder,
  interceptor: (game, side) => game.teams[1 - side].entrant?.interceptor,
};
const anyTurn = (game, side, test) => game.scored && game.rounds.some(({ turns }) => turns[side] && test(turns[side]));
const EVENTS = {
  won: (game, side) => game.winner === game.teams[side].colour,
  lost: (game, side) => game.winner === game.teams[1 - side].colour,
  misread: (game, side) => anyTurn(game, side, (turn) => turn.clues && !turn.decoder[2]),
  intercepted: (game, side) => anyTurn(game, side, (turn) => turn.clues && turn.interceptor?.[2]),
  intercepts: (game, side) => EVENTS.intercepted(game, 1 - side),
  forfeit: (game, side) => game.faults.some(({ seat }) => game.teams[side].seats.includes(seat)),
  tie: (game) => game.tied,
};
const FILTERS = [...Object.keys(FACTS), "show"];

const isSelfPlay = ({ teams: [red, blue] }) => Boolean(red.entrant) && red.entrant.name === blue.entrant.name;
const ONLY_SELF_PLAY = GAMES.every(isSelfPlay);
// As in the standings, an entrant's games are those against the others, unless it is also picked as the opponent.
const leavesOutSelfPlay = ({ entrant = "", opponent = "" }) => entrant !== opponent && !ONLY_SELF_PLAY;
const valuesOf = (name, game, side) => [FACTS[name](game, side)].flat();

function passes(game, place) {
  const meets = (side) =>
    Object.keys(FACTS).every((name) => !place[name] || valuesOf(name, game, side).includes(place[name])) &&
    (!Object.hasOwn(EVENTS, place.show ?? "") || EVENTS[place.show](game, side));
  return (meets(0) || meets(1)) && !(isSelfPlay(game) && leavesOutSelfPlay(place));
}

// Cross-play's entrants each meet only themselves, so there it is the roles that tell games apart.
function usefulFacts() {
  const offered = ["run", "condition", "participant", ...(ONLY_SELF_PLAY ? ["encoder", ...GUESSERS] : ["entrant", "opponent"])];
  return Object.keys(FACTS).map((name) => {
    const values = [...new Set(TOTALS.flatMap((each) => [0, 1].flatMap((side) => valuesOf(name, each, side))))];
    return { name, useful: offered.includes(name) && values.length > 1, values: values.filter(Boolean).sort() };
  });
}

// The place

const nameOf = (game) => (game.run ? `${game.run}:${game.number}` : `${game.number}`);
let place = {};

function writeAddress(how) {
  const address = `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
  if (address !== location.hash) history[how](null, "", address);
}

function go(change, how = "pushState") {
  place = { ...place, ...change };
  draw();
  // Later, so that a burst of steps is one change of address: browsers ration them.
  queueMicrotask(() => writeAddress(how));
}

function followAddress() {
  place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  draw();
  if (!location.hash.includes("=")) return;
  // Filled in, the address differs from the link that led here, so that link works a second time.
  writeAddress("replaceState");
  byId("viewer").scrollIntoView();
  document.querySelector("#viewer h2").focus({ preventScroll: true });
}

function draw() {
  const games = GAMES.filter((game) => passes(game, place));
  const game = place.game ? GAMES.find((each) => nameOf(each) === place.game) : games[0];
  const seats = [ONLOOKER, SPECTATOR, ...(game?.teams.flatMap((team) => team.seats) ?? [])];
  const steps = game ? stepsOf(game) : [];
  const step = Math.max(0, Math.min(Math.trunc(place.step) || 0, steps.length - 1));
  const seat = seats.includes(place.seat) ? place.seat : ONLOOKER;
  place = { ...place, game: game ? nameOf(game) : place.game, seat, step };

  for (const { name, useful } of facts) byId(`only-${name}`).parentElement.hidden = !useful && !place[name];
  for (const name of FILTERS) byId(`only-${name}`).value = place[name] ?? "";
  byId("count").textContent = describeCount(games.length);
  byId("game").replaceChildren(...games.map((each) => new Option(describeGame(each), nameOf(each))));
  byId("game").value = place.game;
  for (const button of byId("seats").children) {
    button.hidden = !seats.includes(button.value);
    button.setAttribute("aria-pressed", button.value === seat);
  }
  // Not `disabled`, with which a button that has the focus can swallow the arrow keys.
  for (const id of ["first", "back"]) byId(id).setAttribute("aria-disabled", step === 0);
  for (const id of ["next", "last"]) byId(id).setAttribute("aria-disabled", step >= steps.length - 1);

  const known = game && picture(game, steps[step], seat);
  const [headline, remark] = known ? describeStep(known) : describeAbsence();
  const mark = known?.tied && known.phase === END && element("span", "badge", "tie-break");
  byId("status").replaceChildren(...[element("b", "", headline), " ", mark, remark].filter(Boolean));
  byId("teams").lang = known?.lang ?? "en";
  byId("teams").replaceChildren(...(known?.teams.map((team) => drawTeam(known, team)) ?? []));
  byId("private").replaceChildren(...(known ? drawPrivate(known) : []));
}

function describeAbsence() {
  if (!place.game) return ["No game", "None on this page passes these filters."];
  const [, run = "PATH", number] = place.game.match(/^(?:(.*):)?(.*)$/s);
  return [`Game ${place.game} is not on this page`, `If it exists, see it with: dwenv replay ${run} --game ${number}`];
}

function describeCount(found) {
  const written = (number) => `${number.toLocaleString("en")} game${number === 1 ? "" : "s"}`;
  const total = TOTALS.filter((each) => passes(each, { ...place, show: "" })).reduce((sum, each) => sum + each.games, 0);
  const held = GAMES.filter((each) => passes(each, { ...place, show: "" })).length;
  const scope = leavesOutSelfPlay(place) && GAMES.some(isSelfPlay) ? ", without self-play" : "";
  if (held === total) return `Found ${place.show ? `${found} of ` : ""}${written(total)}${scope}.`;
  return `Found ${written(found)} in a sample of ${held} of the ${total.toLocaleString("en")} that were played${scope}.`;
}

// Only the spectator's list tells how a game ends, or what its keywords are.
function describeGame(game) {
  const [red, blue] = game.teams.map(({ entrant }) => entrant?.name);
  const name = [game.run, `game ${game.number}`, game.deal !== null && `deal ${game.deal}`].filter(Boolean).join(", ");
  const spoiler = `${game.outcome ?? game.teams[0].keywords.join(", ")}${game.tied ? " (tie-break)" : ""}`;
  const players = red === blue ? red : `${red} against ${blue}`;
  return [name, place.seat === SPECTATOR && spoiler, players].filter(Boolean).join(" · ");
}

const facts = usefulFacts();
for (const { name, values } of facts) byId(`only-${name}`).append(...values.map((value) => new Option(value, value)));
// A side that plays itself wins and loses the same game.
if (ONLY_SELF_PLAY) document.querySelectorAll("[value=won], [value=lost]").forEach((option) => option.remove());
for (const name of FILTERS) {
  byId(`only-${name}`).onchange = ({ target }) => go({ [name]: target.value, game: undefined, step: 0 });
}
for (const seat of [ONLOOKER, SPECTATOR, "red_0", "red_1", "blue_0", "blue_1"]) {
  const label = { [ONLOOKER]: "hide secrets", [SPECTATOR]: "show secrets" }[seat] ?? seatName(seat);
  byId("seats").append(
    element("button", { class: seat.split("_")[0], value: seat, onclick: () => go({ seat }) }, label),
  );
}
const stepTo = (step) => go({ step }, "replaceState");
byId("game").onchange = ({ target }) => go({ game: target.value, step: 0 });
byId("first").onclick = () => stepTo(0);
byId("back").onclick = () => stepTo(place.step - 1);
byId("next").onclick = () => stepTo(place.step + 1);
byId("last").onclick = () => stepTo(Infinity);
document.addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!move || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // A list that was just used would otherwise take the key, and change the game.
  event.preventDefault();
  stepTo(place.step + move);
});
window.addEventListener("hashchange", followAddress);
followAddress();
