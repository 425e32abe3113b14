// Chooses the language and the screen. A seat's token is after the `#`, which no request or referrer carries.

async function start() {
  const site = await call("site");
  const place = new URLSearchParams(location.hash.slice(1));

  function changeLanguage(lang) {
    speak(lang);
    document.title = byId("title").textContent = site.study?.title || say.title;
    Object.assign(byId("home"), { textContent: say.newGame, hidden: Boolean(site.study) || !location.hash });
    Object.assign(byId("language"), { textContent: say.otherLanguage, lang: otherLanguage(), hidden: false });
    show();
  }

  const otherLanguage = () => (say === WORDS.en ? "zh" : "en");
  byId("language").onclick = () => changeLanguage(kept("language", otherLanguage()));
  changeLanguage(kept("language") ?? site.study?.lang ?? (navigator.language.startsWith("zh") ? "zh" : "en"));
  if (site.study) return takePart(site.study);
  if (place.has("join")) return showInvitation(place.get("join"));
  if (!place.has("seat")) return showLobby(site);
  if (!/^[\w-]+$/.test(place.get("seat"))) throw new Refused("no_seat");
  // Whoever came by invitation has not seen the lobby's rules.
  return playFreely(place.get("seat"), !kept("choice"));
}

window.addEventListener("hashchange", () => location.reload());
start().catch(showError);
