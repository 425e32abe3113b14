// How a game ended: who won, why, and each team's counts.

function drawResult(state, after) {
  const { game, seat, outcome, only } = state;
  const answers = only && game.rounds.map(({ turns: [turn] }) => turn.clues && turn[only]).filter(Boolean);
  const result = outcome && (outcome.winner ? (outcome.winner === colourOf(seat) ? "won" : "lost") : "drawn");
  const heading = only ? say.score(answers.filter(([, , right]) => right).length, answers.length) : say.result[result];
  return element(
    "section",
    "result",
    element("h2", { id: "now", tabindex: "-1" }, heading),
    outcome && drawReason(state),
    after,
  );
}

function drawReason({ game, seat, rules, outcome: { winner, reason } }) {
  const loser = winner === "red" ? "blue" : "red";
  const counts = game.teams.map((team, side) => {
    const [interceptions, miscommunications] = game.rounds.at(-1).tokens[side];
    const named = team.keywordGuess?.filter(([, right]) => right).length ?? 0;
    const parts = [
      game.teams[1 - side].keywords && say.counts.interceptions(interceptions),
      team.keywords && say.counts.miscommunications(miscommunications),
      game.tied && say.counts.points(interceptions - miscommunications),
      game.tieBreak && say.counts.keywords(named, rules.slots),
    ];
    const name = say.teamLabel(say.teams[team.colour], team.colour === colourOf(seat));
    return element("li", team.colour, element("b", "", name), " ", parts.filter(Boolean).join(say.comma));
  });
  const sentences = [
    game.tied && say.whyPoints(game.rounds.length < rules.rounds),
    say.reasons[reason]({ winner: say.teams[winner], loser: say.teams[loser], rules }),
  ];
  return [element("p", "prose", sentences.filter(Boolean).join(say.space)), element("ul", "counts", counts)];
}
