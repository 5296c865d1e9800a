// Changing the text in a box without taking the caret from the reader.

const CONTEXT = 24;

/** Hilum's sentences change around the reader's words, so the caret stays after the words that it was after. @param {HTMLTextAreaElement} box @param {string} text */
export function showText(box, text) {
  const [was, caret] = [box.value, box.selectionEnd];
  if (was === text) return;
  const [before, after] = [was.slice(0, caret), was.slice(caret)];
  let place = text.length;
  if (text.startsWith(before) && before) place = caret;
  else if (text.endsWith(after) && after) place = text.length - after.length;
  else {
    const words = before.slice(Math.max(before.lastIndexOf("\n") + 1, caret - CONTEXT));
    const found = words ? text.lastIndexOf(words) : -1;
    if (found >= 0) place = found + words.length;
  }
  box.value = text;
  box.setSelectionRange(place, place);
}

/** As if typed at the caret. @param {HTMLTextAreaElement} box @param {string} words */
export function typeInto(box, words, start = box.selectionStart, end = box.selectionEnd) {
  box.focus();
  box.setRangeText(words, start, end, "end");
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

/** On a line of its own, after the text. @param {HTMLTextAreaElement} box @param {string} sentence */
export function appendLine(box, sentence) {
  const { length } = box.value;
  typeInto(box, /[^\n]$/.test(box.value) ? `\n${sentence}` : sentence, length, length);
}
