export interface CompareConfig {
  /** What an inconclusive comparison does. By default it makes the run invalid. */
  inconclusive?: 'pass' | 'invalid';
}
