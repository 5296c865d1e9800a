// How sure the reader is of their answer, which a reader study asks without the model and with it.
import { fill, make } from "../shell/dom.js";

const LEVELS = ["guessing", "unsure", "fairly sure", "sure", "certain"];

/** @param {HTMLElement} slot inside a form */
export function askConfidence(slot) {
  const choices = LEVELS.map((words, place) => {
    const value = `${place + 1}`;
    const choice = make("input", {
      type: "radio",
      name: "confidence",
      value,
      required: true,
      ariaLabel: `${value}, ${words}`,
    });
    return make("label", { className: "check", title: words }, choice, value);
  });
  const question = make("span", { className: "dim" }, "How sure? 1 is a guess");
  fill(
    slot,
    make("div", { className: "confidence", role: "radiogroup", ariaLabel: "How sure are you?" }, question, ...choices),
  );
}

/** @param {HTMLFormElement} form */
export const confidenceIn = (form) => Number(new FormData(form).get("confidence")) || null;
