// Free play: setting a game up, and taking a seat that a friend has kept.

function goToSeat(token) {
  kept("seat", token);
  location.hash = `seat=${token}`;
}

function showLobby({ offers, rules: ruleSets }) {
  const choice = { friends: [], ...kept("choice") };

  function draw() {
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
      Object.assign(choice, changes);
      show();
      byId(id).focus();
    }

    function select(name, label, values, describe = (value) => value) {
      pick(name, values);
      const options = values.map((value) => new Option(describe(value), value, false, value === choice[name]));
      const onchange = ({ target }) => change(name, { [name]: target.value });
      return element(
        "div",
        "field",
        element("label", { for: name }, label),
        element("select", { id: name, onchange }, options),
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
      return element(
        "label",
        "choice",
        box,
        `${seatName(seat)} · ${colourOf(seat) === own ? say.yourPartner : say.anOpponent}`,
      );
    });
    const agents = [
      ["partner", say.partner, true],
      ["opponent", say.opponents, false],
    ].map(([name, label, ours]) => {
      const field = select(name, label, offered[rules.name]);
      return needed(ours) && field;
    });
    const fields = [
      select("lang", say.wordsIn, languages, (lang) => LANGUAGE_NAMES[lang]),
      select("rules", say.rules, Object.keys(offered), (name) => `${name} · ${say.ruleSummary(ruleSets[name])}`),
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
    const start = async () =>
      goToSeat((await call("games", { body: { ...kept("choice", choice), player: player() } })).token);
    const resume = kept("seat") && element("p", "", element("a", { href: `#seat=${kept("seat")}` }, say.resume));
    return [
      element("p", "pitch", say.pitch),
      element(
        "div",
        "lobby",
        element("section", "", element("h2", "", say.newGame), form("", fields, say.start, start), resume),
        drawRules(rules, { open: true }),
      ),
    ];
  }
  show(draw);
}

// The seat is taken by a press and not by the visit, since chat programs visit links too.
function showInvitation(invitation) {
  const join = async () => goToSeat((await call("join", { body: { invitation, player: player() } })).token);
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

function playFreely(token, teach) {
  return sit(token, { teach, after: () => element("a", { class: "primary", href: "./" }, say.playAgain) });
}
