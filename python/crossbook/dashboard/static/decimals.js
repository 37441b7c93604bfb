// Showing decimal strings. Intl reads a string exactly, so no amount passes through a float.

const formats = new Map();

/** With separators, and padded or rounded to `places`. A dash if there is no value. */
export function fixed(decimal, places = placesOf([decimal])) {
  if (!decimal) return "–";
  if (!formats.has(places)) {
    const digits = { minimumFractionDigits: places, maximumFractionDigits: places };
    formats.set(places, new Intl.NumberFormat("en-US", digits));
  }
  return formats.get(places).format(decimal);
}

/** The fewest places that show all of `decimals` in full. */
export const placesOf = (decimals) =>
  Math.max(0, ...decimals.map((decimal) => decimal?.split(".")[1]?.length ?? 0));

/** The places for one market's columns. They only grow, so that the columns stay still. */
export class Places {
  price = 0;
  size = 0;

  cover(rows) {
    for (const field of ["price", "size"]) {
      this[field] = Math.max(this[field], placesOf(rows.map((row) => row[field])));
    }
  }
}
