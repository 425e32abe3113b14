// The host's view of the friends' seats: their invitations, and giving a seat to somebody else.

const seatLabel = (seat, own) =>
  `${seatName(seat)} · ${colourOf(seat) === colourOf(own) ? say.yourPartner : say.anOpponent}`;

// `changeSeat` takes a seat, and "invitation" or "agent".
function drawFriends({ invitations, friends, seat, over }, changeSeat) {
  const buttons = (other) =>
    ["invitation", "agent"].map((to) => {
      const onclick = () => (other in invitations || confirm(say.unseat(seatName(other)))) && changeSeat(other, to);
      return element("button", { id: `${to}-${other}`, onclick }, say.giveSeat[to]);
    });
  const invited = Object.entries(invitations).map(([other, key]) => {
    const address = new URL(`#join=${key}`, location.href).href;
    const link = element("input", { id: `link-${other}`, readonly: "readonly", value: address });
    const result = element("span", { role: "status" });
    const onclick = async () => (result.textContent = (await copy(link)) ? say.copied : say.notCopied);
    return element(
      "div",
      "invitation",
      element("label", { for: link.id }, seatLabel(other, seat)),
      link,
      element("div", "buttons", element("button", { onclick }, say.copy), buttons(other), result),
    );
  });
  const seated = friends.map((other) =>
    element("div", "invitation", seatLabel(other, seat), element("div", "buttons", buttons(other))),
  );
  const local = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  const note = element("p", "note", say.inviteNote, local && ` ${say.localNote}`);
  const parts = [
    invited.length > 0 && element("section", { id: "invitations" }, element("h2", "", say.invite), note, invited),
    seated.length > 0 && element("details", "panel", element("summary", "", say.friendLeft), seated),
  ];
  return element("div", { id: "friends" }, !over && parts);
}

// Whether it worked. The clipboard's own interface exists only on https and on loopback, and may refuse.
async function copy(box) {
  box.select();
  try {
    await navigator.clipboard.writeText(box.value);
    return true;
  } catch {
    return document.execCommand("copy");
  }
}
