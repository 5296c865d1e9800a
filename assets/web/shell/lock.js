// Lock takes the patient off every tab of this browser at once, and ends the login.

import { saveDrafts } from "../report/draft.js";
import { fill, make, pause } from "./dom.js";
import { call, connection } from "./server.js";

const [CHECK_PAUSE, LAST_SAVE] = [500, 3000];

const moment = () => ({ wall: Date.now(), steady: performance.now() });

/**
 * Milliseconds. The wall clock can be set back and the steady one can stop in a sleep, so the longer time counts.
 * @param {ReturnType<typeof moment>} then
 */
const since = ({ wall, steady }) => Math.max(Date.now() - wall, performance.now() - steady);

export class Lock {
  #tabs = new BroadcastChannel("hilum");
  #lastActive = moment();
  #locked = false;

  /** @param {HTMLElement} page @param {() => void} stopWork */
  constructor(page, stopWork) {
    this.page = page;
    this.stopWork = stopWork;
    connection.onLocked = () => this.#leave();
    this.#tabs.onmessage = ({ data }) => {
      if (data.reader !== connection.reader || data.what === "lock") this.#leave();
      else this.#lastActive = moment();
    };
    this.#announce("active"); // a tab that still shows someone else locks on this
  }

  /** @param {"active" | "lock"} what */
  #announce(what) {
    this.#tabs.postMessage({ what, reader: connection.reader });
  }

  /** The tabs share a login, so work in any of them holds off the lock. @param {number} seconds */
  whenIdle(seconds) {
    let lastTold = moment();
    const active = () => {
      // After a sleep, the first key must not count as the work that would have held off the lock.
      if (this.#locked || since(this.#lastActive) >= 1000 * seconds) return;
      this.#lastActive = moment();
      this.#announce("active");
      if (since(lastTold) < 50 * seconds) return;
      lastTold = this.#lastActive;
      call("stay", {}, { quiet: true });
    };
    for (const kind of ["pointerdown", "keydown", "wheel", "input"]) addEventListener(kind, active, { passive: true });
    setInterval(() => since(this.#lastActive) >= 1000 * seconds && this.lock("idle"), CHECK_PAUSE);
    // The login may also end on the server, where no other tab of this browser can tell of it.
    setInterval(() => this.#locked || call("ping", {}, { quiet: true }), 10 * CHECK_PAUSE);
  }

  /** @param {"logout" | "idle"} why */
  async lock(why = "logout") {
    if (!this.#blank()) return;
    // A reload can overtake the request below, or cancel it. With this address it ends the login itself.
    history.replaceState(null, "", `/logout?${why}`);
    this.#announce("lock");
    await Promise.race([saveDrafts(), pause(LAST_SAVE)]);
    const logOut = () =>
      fetch(`/logout?${why}`, { method: "POST", keepalive: true, redirect: "manual" }).catch(() => null);
    while (!(await logOut())) await pause(2 * CHECK_PAUSE);
    history.replaceState(null, "", "/login");
    await this.#toLoginPage();
  }

  #leave() {
    if (this.#blank()) this.#toLoginPage();
  }

  #blank() {
    if (this.#locked) return false;
    this.#locked = true;
    this.stopWork();
    this.page.toggleAttribute("data-locked", true);
    fill(this.page, make("p", {}, "Locked."), make("a", { href: "/login", target: "_blank" }, "Log in again"));
    return true;
  }

  // Leaving the page would discard text that the server has not got, so it waits for its author to log in again.
  async #toLoginPage() {
    const waiting = make(
      "p",
      { className: "warning" },
      `Some text is not saved yet. Keep this tab open: it saves the text once ${connection.reader} is logged in.`,
    );
    while (!(await saveDrafts())) {
      this.page.append(waiting);
      await pause(2 * CHECK_PAUSE);
    }
    if (waiting.isConnected) return fill(waiting, "The text is saved now.");
    while ((await call("ping", {}, { quiet: true })).error?.code !== "locked") await pause(CHECK_PAUSE);
    location.replace("/login"); // and not "/", which would open as whoever has logged in since
  }
}
