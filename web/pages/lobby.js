// Free play: setting a game up, and taking a seat that a friend has kept.

const goToSeat = (token) => (location.hash = `seat=${token}`);
// By token, the games that this browser has not seen end. The first release stored one token, as `seat`.
const unfinishedGames = () => stored("games") ?? (stored("seat") ? { [stored("seat")]: {} } : {});
// Without `game`, the token is forgotten.
const rememberGame = (token, game) => stored("games", { ...unfinishedGames(), [token]: game });

function showLobby({ offers, rules: ruleSets, bundled }) {
  const request = randomName();
  // On a phone the rules stand above the form, where they would hide it if they were open.
  let rulesOpen = matchMedia("(min-width: 761px)").matches;

  function draw() {
    const choice = { friends: [], ...stored("choice") };
    const pick = (name, values) => (choice[name] = values.includes(choice[name]) ? choice[name] : values[0]);
    const languages = Object.keys(offers).sort((lang) => (lang === document.documentElement.lang ? -1 : 1));
    const offered = offers[pick("lang", languages)];
    const rules = ruleSets[pick("rules", Object.keys(offered))];
    const seats = ["red_0", "red_1", "blue_0", "blue_1"].slice(0, rules.players);
    const own = colourOf(pick("seat", seats));
    const others = seats.filter((seat) => seat !== choice.seat);
    choice.friends = choice.friends.filter((seat) => others.includes(seat));
    const needed = (ours) => others.some((seat) => (colourOf(seat) === own) === ours && !choice.friends.includes(seat));

    function change(id, changes) {
      stored("choice", { ...stored("choice"), ...changes });
      show();
      byId(id).focus();
    }

    function select(name, label, values, describe = (value) => value, about = () => "") {
      pick(name, values);
      const options = values.map((value) => new Option(describe(value), value, false, value === choice[name]));
      const onchange = ({ target }) => change(name, { [name]: target.value });
      return element(
        "div",
        "field",
        element("label", { for: name }, label),
        element("select", { id: name, onchange, "aria-describedby": `about-${name}` }, options),
        element("p", { id: `about-${name}`, class: "note" }, about(choice[name])),
      );
    }

    function duty(seat) {
      if (rules.players === 3 && seat === "blue_0") return say.duty.interceptor;
      return say.duty[(rules.encoder_alternates ? ["first", "second"] : ["encoder", "decoder"])[seat.at(-1)]];
    }

    const friends = others.map((seat) => {
      const onchange = ({ target }) =>
        change(seat, {
          friends: others.filter((each) => (each === seat ? target.checked : choice.friends.includes(each))),
        });
      const box = element("input", {
        type: "checkbox",
        id: seat,
        onchange,
        checked: choice.friends.includes(seat) && "checked",
      });
      return element("label", "choice", box, seatLabel(seat, choice.seat));
    });
    const aboutAgent = (label) => (bundled.includes(label) ? say.agents[label] : say.hostsAgent);
    const aboutRules = (name) => say.aboutRules(ruleSets[name]);
    const agents = [
      ["partner", say.partner, true],
      ["opponent", say.opponents, false],
    ].map(([name, label, ours]) => {
      const field = select(name, label, offered[rules.name], undefined, aboutAgent);
      return needed(ours) && field;
    });
    const fields = [
      select("lang", say.wordsIn, languages, (lang) => LANGUAGE_NAMES[lang]),
      select(
        "rules",
        say.rules,
        Object.keys(offered),
        (name) => `${name} · ${say.ruleSummary(ruleSets[name])}`,
        aboutRules,
      ),
      select("seat", say.yourSeat, seats, (seat) => `${seatName(seat)} · ${duty(seat)}`),
      agents,
      element(
        "fieldset",
        "friends",
        element("legend", "", say.friends),
        element("div", "choices", friends),
        element("p", "note", say.friendsNote),
      ),
    ];
    const start = async () => {
      goToSeat((await call("games", { body: { ...choice, player: player(), request } })).token);
    };
    const newGame = element("section", "", element("h2", "", say.newGame), form("", fields, say.start, start));
    const howToPlay = drawRules(rules, { open: rulesOpen, ontoggle: ({ target }) => (rulesOpen = target.open) });
    return [element("p", "pitch", say.pitch), drawUnfinished(), element("div", "lobby", howToPlay, newGame)];
  }
  show(draw);
}

function drawUnfinished() {
  const games = Object.entries(unfinishedGames()).filter(([, game]) => game);
  const items = games.reverse().map(([token, { rules, seat, round, time }]) => {
    const when = new Date(time).toLocaleString(document.documentElement.lang, {
      dateStyle: "medium",
      timeStyle: "short",
    });
    const label = rules ? [rules, seatName(seat), say.lastRound(round), when].join(" · ") : say.lastGame;
    const forget = () => {
      rememberGame(token);
      show();
    };
    return element(
      "li",
      "",
      element("a", { href: `#seat=${token}` }, label),
      element("button", { onclick: forget }, say.forget),
    );
  });
  return (
    items.length > 0 &&
    element("section", { id: "unfinished" }, element("h2", "", say.unfinished), element("ul", "", items))
  );
}

// The seat is taken by a press and not by the visit, since chat programs visit links too.
function showInvitation(invitation) {
  const join = async () => {
    goToSeat((await call("join", { body: { invitation, player: player() } })).token);
  };
  show(() =>
    element(
      "section",
      "",
      element("h2", "", say.invited),
      element("p", "", say.pitch),
      form("", [], say.takeSeat, join),
    ),
  );
}

function playFreely(token) {
  function onState({ over, rules, seat, game }) {
    const round = Math.min(game.rounds.length + 1, rules.rounds);
    rememberGame(token, over ? undefined : { rules: rules.name, seat, round, time: Date.now() });
  }
  const after = () => element("a", { class: "primary", href: "./" }, say.playAgain);
  return playSeat(token, { lesson: "free play", onState, after });
}
