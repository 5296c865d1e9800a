// Why the model has not read a film, and the reader's way to overrule that.
/** @import { FilmView } from "../api.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { button, fillIfChanged, make, oneAtATime } from "../shell/dom.js";

/** @param {OpenStudy} study @param {FilmView} film */
function offer(study, { sha256, name, refusal, overruled }) {
  const which = study.reading.films.length > 1 ? name : "it";
  const label = overruled ? `Refuse ${which} again` : `Overrule: have the model read ${which}`;
  const act = oneAtATime(() => study.step("overrule_refusal", { film: sha256, overrule: !overruled }));
  const title = `Refused because ${overruled || refusal}. Your choice is logged`;
  return button(label, act, { title, dataset: { [overruled ? "refuse" : "overrule"]: sha256 } });
}

/** @param {HTMLElement} root @param {OpenStudy} study */
export function showRefusals(root, study) {
  // The second click of a double click would land on the button that takes the first one back.
  root.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
  study.follow(["reading"], () => {
    const { problems, overruled, films, closed, result } = study.reading;
    const offers = films.filter((film) => !closed && (film.can_overrule || film.overruled));
    const notices = [...problems, overruled].filter(Boolean);
    root.hidden = !notices.length && !offers.length;
    fillIfChanged(
      root,
      !result && problems.length > 0 && !closed && make("strong", {}, "No prediction for this study"),
      ...notices.map((text) => make("p", { className: "warning" }, text)),
      ...offers.map((film) => offer(study, film)),
    );
  });
}
