// A brush stroke is a chain of dabs, half a radius apart, on a picture whose sides run from 0 to 1.

const rounded = (value) => Number(value.toFixed(4));

export class Dabs {
  /** @type {[number, number][]} */
  points = [];
  #covered = new Set();

  /**
   * @param {[number, number]} radius
   * @param {{x: number, y: number}} start
   */
  constructor(radius, { x, y }) {
    this.radius = radius.map(rounded);
    this.tip = [x, y];
    this.#dab(x, y);
  }

  /** @param {{x: number, y: number}} to */
  extend({ x, y }) {
    const [fromX, fromY] = this.tip;
    const steps = Math.floor(2 * Math.hypot((x - fromX) / this.radius[0], (y - fromY) / this.radius[1]));
    for (let step = 1; step <= steps; step++)
      this.#dab(fromX + ((x - fromX) * step) / steps, fromY + ((y - fromY) * step) / steps);
    if (steps) this.tip = [x, y];
  }

  /** Going over a place again adds nothing, so a stroke of any length stays as small as the picture. */
  #dab(x, y) {
    const cell = `${Math.round((2 * x) / this.radius[0])} ${Math.round((2 * y) / this.radius[1])}`;
    if (!this.#covered.has(cell)) this.points.push([rounded(x), rounded(y)]);
    this.#covered.add(cell);
  }
}
