import { getOrCreate } from '../core/maps.ts';

export const MAX_NAMES = 200;
const MAX_PROVISIONAL = 1000;
const MAX_NAME_LENGTH = 300;
export const OVERFLOW = '(other)';

/** Caps the distinct names of each kind, so that a name with an id in it cannot fill memory and disk. */
export class Names {
  private readonly seen = new Map<string, Set<string>>();
  private readonly provisional = new Set<string>();
  private readonly overflowed = new Set<string>();

  /** A name that a threshold asks about is always kept: its numbers must be whole. */
  constructor(
    private readonly wanted: ReadonlySet<string>,
    private readonly warn: (message: string) => void,
  ) {}

  isWanted(name: string): boolean {
    return this.wanted.has(name);
  }

  /** For a name that is likely to be merged with others later, and so should not use up a place. */
  admitProvisional(kind: string, name: string): string {
    if (name.length > MAX_NAME_LENGTH || this.provisional.size >= MAX_PROVISIONAL)
      return this.admit(kind, name);
    this.provisional.add(name);
    return name;
  }

  /** `kind` is a plural for the warning: "steps", "routes". */
  admit(kind: string, text: string, scrub?: (name: string) => string): string {
    if (this.wanted.has(text)) return text;
    const fullName = scrub ? scrub(text) : text;
    const name = fullName.length > MAX_NAME_LENGTH ? `${fullName.slice(0, MAX_NAME_LENGTH)}…` : fullName;
    const names = getOrCreate(this.seen, kind, () => new Set());
    if (names.has(name)) return name;
    if (names.size < MAX_NAMES) {
      names.add(name);
      return name;
    }
    if (!this.overflowed.has(kind)) {
      this.overflowed.add(kind);
      this.warn(`More than ${MAX_NAMES} distinct ${kind}: the rest are counted as "${OVERFLOW}".`);
    }
    return OVERFLOW;
  }
}
