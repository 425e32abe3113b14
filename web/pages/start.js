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
  byId("language").onclick = () => {
    // The next game's keywords follow the page, until the lobby's own list says otherwise.
    stored("choice", { ...stored("choice"), lang: otherLanguage() });
    changeLanguage(stored("language", otherLanguage()));
  };
  changeLanguage(stored("language") ?? site.study?.lang ?? (navigator.language.startsWith("zh") ? "zh" : "en"));
  if (site.study) return takePart(site.study);
  if (place.has("join")) return showInvitation(place.get("join"));
  if (!place.has("seat")) return showLobby(site);
  if (!/^[\w-]+$/.test(place.get("seat"))) throw new Refused({ error: "no_seat" });
  return playFreely(place.get("seat"));
}

window.addEventListener("hashchange", () => location.reload());
start().catch(showError);
