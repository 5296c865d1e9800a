// A film's pixels, and their resampling to a canvas.
/** @import { PictureView } from "../api.js" */

/** `step` film pixels lie under each value, across and down. @typedef {{ columns: number, rows: number, step: number, values: Uint16Array }} Size */
/** Where the film's corner lies on the canvas, and canvas pixels for each film pixel. @typedef {{ left: number, top: number, across: number, down: number }} Placement */
/** The part of a canvas that the film covers. @typedef {{ x: number, y: number, width: number, height: number, values: Uint16Array }} Patch */

const SMALLEST_SIDE = 300;
const MOST_STRETCH = 1.3;
const SHARE_BITS = 12; // whole numbers are faster, and 16 + 12 bits fit in one

/** @param {Size} size @returns {Size} */
function halve({ columns, rows, step, values }) {
  const [across, down] = [columns >> 1, rows >> 1];
  const half = new Uint16Array(across * down);
  for (let y = 0, out = 0; y < down; y++) {
    for (let x = 0, at = 2 * y * columns; x < across; x++, at += 2) {
      half[out++] = (values[at] + values[at + 1] + values[at + columns] + values[at + columns + 1] + 2) >> 2;
    }
  }
  return { columns: across, rows: down, step: 2 * step, values: half };
}

/**
 * For each canvas pixel along one axis, the two values that it lies between and its share of the second.
 * @param {number} start @param {number} count @param {number} corner @param {number} scale @param {number} length
 */
function neighbours(start, count, corner, scale, length) {
  const [before, after, share] = [new Int32Array(count), new Int32Array(count), new Int32Array(count)];
  for (let index = 0; index < count; index++) {
    const place = Math.max(0, Math.min(length - 1, (start + index + 0.5 - corner) / scale - 0.5));
    before[index] = place;
    after[index] = Math.ceil(place);
    share[index] = (place - before[index]) * 2 ** SHARE_BITS;
  }
  return { before, after, share };
}

/** @param {Uint16Array} row @param {ReturnType<typeof neighbours>} places @param {Int32Array} out */
function stretch(row, { before, after, share }, out) {
  for (let index = 0; index < out.length; index++) {
    const first = row[before[index]];
    out[index] = first + (Math.imul(row[after[index]] - first, share[index]) >> SHARE_BITS);
  }
}

/** @param {Int32Array} above @param {Int32Array} below @param {number} share @param {Uint16Array} out */
function blend(above, below, share, out) {
  for (let index = 0; index < above.length; index++) {
    out[index] = above[index] + (Math.imul(below[index] - above[index], share) >> SHARE_BITS);
  }
}

/** Reused, since fresh memory costs more than filling it. @type {{ colours: Uint32Array, image?: ImageData }} */
const shading = { colours: new Uint32Array(65536) };

export class Picture {
  /** Halved copies, so that a zoomed-out film is averaged and not aliased. @type {Size[]} */
  #sizes;

  /** @param {PictureView} about @param {Uint8Array} bytes */
  constructor(about, bytes) {
    const { columns, rows, step, full, spacing } = about;
    this.about = about;
    /** A pixel's height over its width. */
    this.aspect = spacing ? spacing[0] / spacing[1] : 1;
    const values = full ? new Uint16Array(bytes.buffer) : new Uint16Array(bytes);
    if (!full) for (let index = 0; index < values.length; index++) values[index] *= 257;
    let size = { columns, rows, step, values };
    this.#sizes = [size];
    while (Math.min(size.columns, size.rows) > 2 * SMALLEST_SIDE) {
      size = halve(size);
      this.#sizes.push(size);
    }
  }

  /** @param {Placement} placement @param {{ width: number, height: number }} canvas @returns {Patch} */
  resample({ left, top, across, down }, canvas) {
    const { columns, rows, step, values } =
      this.#sizes.findLast((size) => size.step * Math.max(across, down) <= MOST_STRETCH) ?? this.#sizes[0];
    const [x, y] = [Math.max(0, Math.round(left)), Math.max(0, Math.round(top))];
    const width = Math.max(0, Math.min(canvas.width, Math.round(left + this.about.width * across)) - x);
    const height = Math.max(0, Math.min(canvas.height, Math.round(top + this.about.height * down)) - y);
    const horizontal = neighbours(x, width, left, across * step, columns);
    const { before, after, share } = neighbours(y, height, top, down * step, rows);
    const patch = new Uint16Array(width * height);
    // Neighbouring canvas rows lie between the same film rows, so each of those is stretched only once.
    const stretched = [0, 1].map(() => ({ row: -1, values: new Int32Array(width) }));
    /** @param {number} row */
    const filmRow = (row) => {
      const slot = stretched[row % 2];
      if (slot.row !== row) stretch(values.subarray(row * columns), horizontal, slot.values);
      slot.row = row;
      return slot.values;
    };
    for (let row = 0; row < height; row++) {
      blend(filmRow(before[row]), filmRow(after[row]), share[row], patch.subarray(row * width));
    }
    return { x, y, width, height, values: patch };
  }

  /**
   * One table look-up for each pixel, so that windowing never waits for resampling. Valid until the next call.
   * @param {Patch} patch @param {{ level: number, window: number, inverted: boolean }} tone
   */
  shade({ width, height, values }, { level, window, inverted }) {
    const { darkest, brightest } = this.about;
    const gain = (inverted ? -255 : 255) / window;
    const { colours } = shading;
    for (let value = 0; value < colours.length; value++) {
      const grey = 128 + gain * (darkest + ((brightest - darkest) * value) / 65535 - level);
      colours[value] = 0xff000000 | (0x010101 * (Math.max(0, Math.min(255, grey)) | 0));
    }
    if (shading.image?.width !== width || shading.image.height !== height) shading.image = new ImageData(width, height);
    const { image } = shading;
    const pixels = new Uint32Array(image.data.buffer);
    for (let index = 0; index < pixels.length; index++) pixels[index] = colours[values[index]];
    return image;
  }
}
