export interface Diagnosis {
  /** A probe's name, or `generator`, `waiting`, `none` or `unknown`. */
  bottleneck: string;
}
