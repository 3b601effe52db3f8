// A scale numbers a histogram's buckets from low to high. A bucket's number is its code.

export interface Scale {
  toCode(value: number): number;
  /** The value that stands for all in the bucket. */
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

/** Each bucket's value is `factor` times the last. Code 0 is for values below a thousandth. */
function geometric(factor: number): Scale {
  const step = Math.log(factor);
  return {
    toCode: (value) => (value < 0.001 ? 0 : 1 + Math.round(Math.log(value * 1000) / step)),
    toValue: (code) => (code === 0 ? 0 : Math.exp((code - 1) * step) / 1000),
  };
}

/** Good to 1%, with 116 codes for each decade. For the diagnosis, which keeps thousands of histograms. */
export const MEDIUM = geometric(1.02);

/** Good to 2%, however often a value is stored again. Stored runs hold its codes. */
export const COARSE = geometric(1.04);
