// What the page's forms share.
import type { JSX } from 'preact';
import { messageOf, UsageError } from '../../../runner/core/errors.ts';
import { Prose } from './prose.tsx';

export type Fields = (name: string) => string;

/** Keeps the browser from sending the form, and reads it. */
export function submittedFields(event: Event): Fields {
  event.preventDefault();
  const fields = new FormData(event.currentTarget as HTMLFormElement);
  return (name) => ((fields.get(name) as string | null) ?? '').trim();
}

export function refusalText(error: unknown): string {
  return error instanceof UsageError ? `${error.message}; ${error.hint}` : messageOf(error);
}

/** It takes a line of its own under its form's fields, and so covers nothing. */
export function Refusal({ text }: { text: string }): JSX.Element {
  return (
    <p class="remark bad" role="alert">
      <Prose text={text} />
    </p>
  );
}
