// Films on their way from the server: a first picture, then full depth. They are held in memory only.
/** @import { Failure, PictureView, WorklistRow } from "../api.js" */
/** @import { Commands } from "../shell/server.js" */
/** @import { OpenStudy } from "../shell/study.js" */

import { call, transfer } from "../shell/server.js";
import { Picture } from "./picture.js";

const PATIENCE_MILLISECONDS = 300000; // a cable that is pulled ends no request

/** @param {Response} reply */
async function readPicture(reply) {
  /** @type {PictureView} */
  const about = JSON.parse(reply.headers.get("Hilum-Picture") ?? "");
  const bytes = new Uint8Array(await reply.arrayBuffer());
  if (bytes.length !== about.columns * about.rows * (about.full ? 2 : 1)) throw new Error("The film was cut short");
  return new Picture(about, bytes);
}

/** Fires `change` when the picture or the failure does. */
export class FilmSource extends EventTarget {
  /** @type {Picture | undefined} */
  picture;
  /** @type {Failure | undefined} */
  failure;
  #closed = new AbortController();
  /** @type {Promise<void> | undefined} */
  #request;

  /** @param {string} study @param {string} sha256 */
  constructor(study, sha256) {
    super();
    this.study = study;
    this.sha256 = sha256;
  }

  get isFull() {
    return Boolean(this.picture?.about.full);
  }

  close() {
    this.#closed.abort();
  }

  async loadFirst() {
    if (!this.picture) await this.#load(true);
  }

  async loadFull() {
    if (this.picture && !this.isFull) await this.#load(false);
  }

  /** @param {boolean} first */
  #load(first) {
    this.#request ??= this.#fetch(first).finally(() => {
      this.#request = undefined;
    });
    return this.#request;
  }

  /** @param {Partial<FilmSource>} change */
  #update(change) {
    Object.assign(this, change);
    if (!this.#closed.signal.aborted) this.dispatchEvent(new Event("change"));
  }

  /** @param {boolean} first */
  async #fetch(first) {
    const signal = AbortSignal.any([this.#closed.signal, AbortSignal.timeout(PATIENCE_MILLISECONDS)]);
    const path = `film/${this.study}/${this.sha256}${first ? "/first" : ""}`;
    this.#update({ failure: undefined });
    const { result, error } = await transfer(path, readPicture, { quiet: true, signal });
    this.#update(result ? { picture: result } : { failure: error });
  }
}

/** No full picture starts until every first one is in, so that none of those waits behind it. @param {FilmSource[]} sources */
export async function loadFilms(sources) {
  await Promise.all(sources.map((source) => source.loadFirst()));
  await Promise.all(sources.map((source) => source.loadFull()));
}

/** The next study's films, and the worklist in which it came next. @type {{ sources: FilmSource[], asked: string }} */
const ahead = { sources: [], asked: "" };

/** The caller closes it. @param {string} study @param {string} sha256 */
export function takeFilm(study, sha256) {
  const found = ahead.sources.find((source) => source.study === study && source.sha256 === sha256);
  ahead.sources = ahead.sources.filter((source) => source !== found);
  return found ?? new FilmSource(study, sha256);
}

export function forgetFilms() {
  for (const source of ahead.sources) source.close();
  Object.assign(ahead, { sources: [], asked: "" });
}

/**
 * Once the open study is whole, fetch the one that Next leads to. Nothing is asked while the worklist stays as it is.
 * @param {Commands["ahead"]["request"]} listing @param {WorklistRow[]} rows @param {OpenStudy} study
 */
export async function fetchAhead(listing, rows, study) {
  const asked = JSON.stringify([listing, rows.map(({ id, images, status }) => [id, images, status === "signed"])]);
  if (study.signal.aborted || asked === ahead.asked) return;
  ahead.asked = asked;
  const outdated = () => study.signal.aborted || asked !== ahead.asked;
  await Promise.all(study.shownFilms.values());
  if (outdated()) return;
  const { result } = await call("ahead", listing, { quiet: true });
  if (outdated()) return;
  const sources = result?.films.map((sha256) => takeFilm(result.study ?? "", sha256)) ?? [];
  forgetFilms();
  Object.assign(ahead, { sources, asked: result ? asked : "" });
  await loadFilms(sources);
}
