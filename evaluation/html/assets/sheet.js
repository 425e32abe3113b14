// Draws a team's side of the table from a `picture`. Text reaches the page only as text nodes.
"use strict";

// A page in another language replaces these.
const LABELS = {
  red: "red",
  blue: "blue",
  encoder: "encoder",
  decoder: "decoder",
  interceptor: "interceptor",
  interceptions: "interceptions",
  miscommunications: "miscommunications",
  round: "round",
  clues: "clues",
  code: "code",
  decode: "decode",
  intercept: "intercept",
  secret: "Secret",
  forfeited: "Forfeited",
  forfeit: "forfeit",
  conceded: "conceded",
  illegal: "illegal",
  noClues: "No clues yet.",
  notShown: "This seat is not shown these clues until the reveal.",
  noInterception: "No interception in this round",
  nothingToGuess: "Nothing to guess",
  onlyIntercepts: "This side only intercepts.",
  notRecorded: "This side's turns were not recorded.",
  named: (team) => `Tie-break: named by ${team}`,
  notNamed: (team) => `Tie-break: ${team} forfeited`,
};

const COLUMN_OF = { decoder: "decode", interceptor: "intercept" };

// `attributes` may be just the classes.
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(
    typeof attributes === "string" ? { class: attributes } : { ...attributes },
  )) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value || value === 0) made.setAttribute(name, value);
  }
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

const byId = (id) => document.getElementById(id);
const seatName = (seat) => seat.replace(/(\w+)_/, (_, colour) => `${LABELS[colour] ?? colour} `);
const isLegal = (code, slots) => new Set(code.filter((slot) => slots.includes(slot))).size === code.length;
const writeCode = (code) => code.join(code.some((slot) => slot < 0) ? "," : "-");

function drawTeam(known, team, { withTurn = true } = {}) {
  const { entrant } = team;
  const roles = ["encoder", ...GUESSERS].filter((role) => (role === "interceptor" ? team.rivalsEncode : team.encodes));
  const players = entrant && roles.some((role) => entrant[role] !== entrant.name) ? roles : [];
  const heading = element("h3", "", element("span", "colour", LABELS[team.colour]), element("bdi", "", entrant?.name));
  const cast = players.map((role) => element("span", "", `${LABELS[role]} `, element("bdi", "", entrant[role])));
  const absence = known.scored ? LABELS.onlyIntercepts : LABELS.notRecorded;
  return element(
    "article",
    `team ${team.colour}${team.encodes ? "" : " lone"}`,
    element("div", "banner", heading, team.tokens && drawTokens(team)),
    element("p", "cast", cast),
    team.encodes ? [withTurn && drawTurn(known, team), drawSheet(known, team)] : element("p", "note", absence),
  );
}

function drawTokens({ tokens: [interceptions, miscommunications], encodes, rivalsEncode }) {
  const count = (kind, number) =>
    element("span", `${kind}${number ? " some" : ""}`, `${LABELS[kind]} `, element("b", "", `${number}`));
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
  if (!turn) return notice(LABELS.noClues);
  if (turn.clues === undefined) return notice(LABELS.notShown);

  const row = (kind, seat, cells) =>
    element(
      "tr",
      kind,
      element("th", { scope: "row" }, LABELS[kind], seat && element("small", "", seatName(seat))),
      cells,
    );
  const wide = (text) => element("td", { class: "absent", colspan: known.codeLength }, text);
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
    if (!turn[role]) return row(role, "", wide(LABELS.noInterception));
    const { seat, guess } = turn[role];
    if (!turn.clues) return row(role, seat, wide(LABELS.nothingToGuess));
    if (guess === undefined) return row(role, seat, wide("…"));
    return row(role, seat, guess ? slots(guess, turn.revealed && turn.code) : wide(LABELS.forfeited));
  };
  const clues = turn.clues?.map((clue) => element("td", "", element("bdi", "", clue))) ?? wide(LABELS.forfeited);
  const table = element(
    "table",
    "",
    row("clues", turn.encoder, clues),
    row("code", "", turn.code ? slots(turn.code) : wide(LABELS.secret)),
    known.guessers.map(guessRow),
  );
  return element("div", "turn", table);
}

// A narrow sheet sets a long word smaller, so that it need not break.
function sized(cell) {
  cell.style.setProperty("--letters", Math.max(...cell.textContent.split(/[\s-]/).map((word) => word.length), 1));
  return cell;
}

// The note sheet: each clue under its keyword, once the seat knows which that is.
function drawSheet(known, team) {
  const columns = ["code", ...known.guessers.map((role) => COLUMN_OF[role])];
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
      round === known.round && known.phase !== END ? "now" : turn ? "" : "blank",
      element("th", { class: "round", scope: "row" }, `${round + 1}`),
      clues,
      codeCell("code", "", turn?.code && writeCode(turn.code)),
      known.guessers.map((role) => drawVerdict(turn, role, known.slots)),
    );
  });
  const corner = element("th", "round", element("span", "unseen", LABELS.round));
  const headings = columns.map((column) => element("th", "code", LABELS[column]));
  const table = element(
    "table",
    `sheet slots-${known.slots.length}`,
    element("thead", "", element("tr", "", corner, keywords, headings)),
    element("tbody", "", rows),
    team.namedByRivals !== undefined && drawTieBreak(team, known.slots, columns.length),
  );
  table.querySelectorAll(".clue, .keyword bdi").forEach(sized);
  return element("div", "notes", table);
}

// A narrow sheet has no headings over these cells, and shows each one's label in it.
const codeCell = (column, classes, ...text) =>
  element("td", { class: `code ${classes}`, "data-label": LABELS[column] }, text);

function drawVerdict(turn, role, slots) {
  const column = COLUMN_OF[role];
  if (!turn?.revealed || !turn[role]) return codeCell(column, "");
  const { guess, right } = turn[role];
  const cell = (...text) => codeCell(column, `${role} ${right ? "right" : "wrong"}`, text);
  if (!guess) return cell(right ? LABELS.conceded : LABELS.forfeit);
  return cell(
    `${writeCode(guess)} ${right ? "✓" : "✗"}`,
    !isLegal(guess, slots) && element("small", "", LABELS.illegal),
  );
}

function drawTieBreak({ namedByRivals: named, colour }, slots, columns) {
  const caption = (named ? LABELS.named : LABELS.notNamed)(LABELS[colour === "red" ? "blue" : "red"]);
  const mark = (right) => right !== undefined && (right ? " ✓" : " ✗");
  const guesses = slots.map((slot) => element("td", "clue", named?.[slot]?.word, mark(named?.[slot]?.right)));
  const label = element("td", { class: "label", colspan: columns }, caption);
  return element("tfoot", "", element("tr", "", element("td", "round"), guesses, label));
}
