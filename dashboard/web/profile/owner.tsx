import type { JSX } from 'preact';
import type { Owner } from '../../../runner/core/probes.ts';

const PACKAGE_KINDS: Partial<Record<Owner['kind'], string>> = { npm: 'npm', meteor: 'Meteor', pypi: 'PyPI' };

/** A package's name says whose it is: npm and Meteor both have an `ejson`. */
export function ownerText({ kind, name }: Owner): string {
  return PACKAGE_KINDS[kind] ? `${name} (${PACKAGE_KINDS[kind]})` : name;
}

/** An owner's name, with the colour that it has in the flame graph. */
export function OwnerName({ owner }: { owner: Owner }): JSX.Element {
  return (
    <span class="owner" data-owner={owner.kind}>
      {ownerText(owner)}
    </span>
  );
}

export function FunctionName({
  name,
  location,
  owner,
}: {
  name: string;
  location: string;
  owner: Owner;
}): JSX.Element {
  return (
    <span class="owner" data-owner={owner.kind}>
      {name} <span class="note">{location || ownerText(owner)}</span>
    </span>
  );
}

export function formatShare(percent: number): string {
  return `${percent.toFixed(1)}%`;
}

/** As a table's rows. Names will not do, since two functions may share one. */
export function numbered<Row>(rows: Row[]): [string, Row][] {
  return rows.map((row, index) => [String(index), row]);
}
