import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { messageOf, UsageError } from '../../../runner/core/errors.ts';

interface FormProps {
  label: string;
  class?: string;
  /** Is given a way to read the fields. What it throws is shown beside them. */
  onSubmit: (field: (name: string) => string, form: HTMLFormElement) => unknown;
  children: ComponentChildren;
}

export function Form({ label, class: name = '', onSubmit, children }: FormProps): JSX.Element {
  const [refusal, setRefusal] = useState<string>();
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const fields = new FormData(form);
    setRefusal(undefined);
    try {
      await onSubmit((field) => ((fields.get(field) as string | null) ?? '').trim(), form);
    } catch (error) {
      setRefusal(error instanceof UsageError ? `${error.message}; ${error.hint}` : messageOf(error));
    }
  }
  return (
    <form
      class={`form ${name}`}
      aria-label={label}
      autocomplete="off"
      onSubmit={(event) => void submit(event)}
      onInput={() => setRefusal(undefined)}
    >
      {children}
      {refusal && (
        <p class="fault refusal" role="alert">
          {refusal}
        </p>
      )}
    </form>
  );
}
