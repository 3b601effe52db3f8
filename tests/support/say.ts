// How a journey tells its test what it saw.

/** Code for a journey's body, which gives it `say(...values)`. */
export const SAY = `const say = (...values) => console.log('SAY', JSON.stringify(values));`;

/** The values of each `say`, in order. */
export const said = (output: string) =>
  [...output.matchAll(/^SAY (.*)$/gm)].map(([, text]) => JSON.parse(text!));
