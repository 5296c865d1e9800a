// Gradio never stops the timer of its loading screen, which then asks for every frame for as long as the tab lives.
// That drains a laptop, and each click has to wait for the next of those frames.

const PATIENCE = 2000;

/** The timer reads the clock, and then asks for its next frame. Only that one request is cancelled. */
export function stopGradioTimer() {
  const { now } = performance;
  const restore = () => Object.assign(performance, { now });
  performance.now = () => {
    if (new Error().stack?.includes("/statustracker")) {
      restore();
      queueMicrotask(() => cancelAnimationFrame(requestAnimationFrame(() => {}) - 1));
    }
    return now.call(performance);
  };
  // From a frame, because a tab that opens in the background gets none until it is shown.
  requestAnimationFrame(() => setTimeout(restore, PATIENCE));
}
