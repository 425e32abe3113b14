// A study, from the consent text to the completion code.

async function takePart(study, consents = false) {
  const participant = new URLSearchParams(location.search).get(study.id_parameter)?.trim() ?? "";
  const place = await call("study", { body: { participant, consents } }).catch((error) => {
    throw error.reason === "malformed" ? new Refused("no_id") : error;
  });
  scrollTo(0, 0);
  if (place.stage === "consent") return show(() => drawConsent(study));
  if (place.stage === "done") return show(() => drawCompletion(place));
  return sit(place.token, {
    teach: place.game === 1,
    progress: () => say.gameOf(place.game, study.games),
    after: () => form("", [], say.next, () => takePart(study).catch(showError)),
  });
}

function drawConsent(study) {
  const paragraphs = study.consent
    .trim()
    .split(/\n\s*\n/)
    .map((text) => element("p", "", text));
  const agreement = form("", [], say.agree, () => takePart(study, true).catch(showError));
  const decline = () => show(() => element("section", "", element("p", { role: "status" }, say.declined)));
  agreement.append(" ", element("button", { type: "button", onclick: decline }, say.decline));
  return element("section", "consent", element("h2", "", say.consent), paragraphs, agreement);
}

function drawCompletion({ code, link }) {
  return element(
    "section",
    "result",
    element("h2", "", say.thanks),
    code && element("p", "", say.code, " ", element("code", { id: "code" }, code)),
    link && element("a", { class: "primary", href: link }, say.finish),
  );
}
