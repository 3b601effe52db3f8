// Whole numbers, called codes, for the values that a histogram's buckets can have, from low to high.

export interface Scale {
  toCode(value: number): number;
  toValue(code: number): number;
}

/** Thousandths below 1, then three significant digits: 900 codes for each decade. */
export const EXACT: Scale = {
  toCode(value) {
    // Nearly all are below 10 s, and a logarithm would be most of what they cost.
    if (value < 1) return value > 0 ? Math.round(value * 1000) : 0;
    if (value < 10) return 900 + Math.round(value * 100);
    if (value < 100) return 1800 + Math.round(value * 10);
    if (value < 1000) return 2700 + Math.round(value);
    if (value < 10_000) return 3600 + Math.round(value / 10);
    if (!Number.isFinite(value)) return 0;
    const decade = Math.floor(Math.log10(value));
    return 900 + 900 * decade + Math.round(value / 10 ** (decade - 2));
  },
  toValue(code) {
    if (code < 1000) return code / 1000;
    if (code < 1900) return (code - 900) / 100;
    if (code < 2800) return (code - 1800) / 10;
    const decade = Math.floor((code - 1000) / 900);
    return (code - 900 - 900 * decade) * 10 ** (decade - 2);
  },
};

const STEP = Math.log(1.04);

/** Each value is 4% above the last, so that none moves by more than 2%, however often it is stored again. */
export const COARSE: Scale = {
  toCode: (value) => (value < 0.001 ? 0 : 1 + Math.round(Math.log(value * 1000) / STEP)),
  toValue: (code) => (code === 0 ? 0 : Math.exp((code - 1) * STEP) / 1000),
};
