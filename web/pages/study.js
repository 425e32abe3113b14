// A study, from the consent text to the completion code.

// `answer` is the participant's answer to the consent text, if they have just given one.
async function takePart(study, answer = {}) {
  // A recruiting site may add its own id to a link that already has one.
  const ids = new Set(new URLSearchParams(location.search).getAll(study.id_parameter).map((id) => id.trim()));
  if (ids.size > 1) throw new Refused({ error: "two_ids" });
  const [participant = ""] = ids;
  const place = await call("study", { body: { participant, ...answer } }).catch((error) => {
    if (error.reason !== "study_full") throw error;
    return { stage: "full", ...error.reply };
  });
  scrollTo(0, 0);
  if (place.stage === "consent") return show(() => drawConsent(study));
  if (place.stage !== "play") return show(() => drawEnding(study, place));
  return playSeat(place.token, {
    lesson: place.game === 1 && `participant ${participant}`,
    progress: () => say.gameOf(place.game, study.games),
    after: () => form("", [], say.next, () => takePart(study).catch(showError)),
  });
}

const paragraphs = (text) =>
  text
    .trim()
    .split(/\n\s*\n/)
    .map((paragraph) => element("p", "prose", paragraph));

function drawConsent(study) {
  const agreement = form("", [], say.agree, () => takePart(study, { consents: true }).catch(showError));
  const decline = () => takePart(study, { declines: true }).catch(showError);
  agreement.append(" ", element("button", { type: "button", onclick: decline }, say.decline));
  return element("section", "consent", element("h2", "", say.consent), paragraphs(study.consent), agreement);
}

// The last page of somebody who is done, has declined, or found the study full. The host's words come after ours.
function drawEnding(study, { stage, stored, text, code, link }) {
  const done = stage === "done";
  const fact = { full: say.studyFull, declined: stored ? say.alreadyAgreed : say.nothingStored }[stage];
  return element(
    "section",
    "result",
    element("h2", "", say.endings[stage]),
    fact && element("p", { class: "prose", role: "status" }, fact),
    text ? paragraphs(text) : !done && !code && !link && element("p", "prose", say.withdraw),
    code && element("p", "", done ? say.code : say.otherCode, " ", element("code", { id: "code" }, code)),
    link && element("a", { class: "primary", href: link }, done ? say.finish : say.leave),
    stage === "declined" &&
      element("p", "", element("a", { href: location.search }, stored ? say.goOn : say.readAgain)),
  );
}
