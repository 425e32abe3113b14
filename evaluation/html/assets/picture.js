// What a seat knew at each step of a game that games.py describes. That is decided in `picture` alone, and the
// drawing code is given nothing else of a game's secrets.
"use strict";

// The spectator sees every secret. The onlooker sees none, and so can guess along.
const [SPECTATOR, ONLOOKER] = ["spectator", "onlooker"];
const GUESSERS = ["decoder", "interceptor"];
// The phases, in the order in which they come.
const [DEAL, CLUES, GUESSES, REVEAL, TIE_BREAK, END] = [0, 1, 2, 3, 4, 5];
const PHASE_OF = { encoder: CLUES, decoder: GUESSES, interceptor: GUESSES, keyword_guesser: TIE_BREAK };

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
    const readsIt = seat === ONLOOKER || GUESSERS.some((role) => turn[role] && isMine(turn[role][0]));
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
  const seesKeywords = seat === SPECTATOR || (seat === ONLOOKER && phase === END);
  const namedAsKnown = (named) => named && named.map(([word, right]) => (seesKeywords ? { word, right } : { word }));
  const teams = game.teams.map((team, side) => {
    const rivals = game.teams[1 - side];
    const seesNamed = seat === ONLOOKER || isMine(rivals.keywordGuesser);
    return {
      colour: team.colour,
      entrant: team.entrant,
      encodes: team.keywords !== null,
      rivalsEncode: rivals.keywords !== null,
      keywords: seesKeywords || team.seats.some(isMine) ? team.keywords : undefined,
      tokens: game.scored ? (game.rounds[lastRevealed]?.tokens[side] ?? [0, 0]) : undefined,
      turns: game.rounds
        .slice(0, round + 1)
        .flatMap(({ turns }, number) => (turns[side] ? [turnAsKnown(turns[side], number)] : [])),
      namedByRivals: tieBroken && seesNamed ? namedAsKnown(rivals.keywordGuess) : undefined,
    };
  });
  return {
    round,
    phase,
    teams,
    lang: game.lang,
    rules: game.rules,
    scored: game.scored,
    guessers: game.scored ? GUESSERS : [],
    roundLimit: game.roundLimit,
    slots: game.slots,
    codeLength: game.codeLength,
    playedOut: game.outcome !== null && round > game.lastCounted,
    outcome: phase === END ? game.outcome : undefined,
    tied: phase >= TIE_BREAK && game.tied,
    abridged: game.abridged,
    faults: game.faults.filter(isMyMove),
    transcripts: game.transcripts.filter(isMyMove),
  };
}
