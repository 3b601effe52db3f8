import type { JSX } from 'preact';
import { useState } from 'preact/hooks';

export interface Choice<Option extends string = string> {
  label: string;
  options: readonly Option[];
  value: Option;
  onChange(this: void, option: Option): void;
}

/** Buttons to choose one of a few options. */
export function Switch<Option extends string>({
  label,
  options,
  value,
  onChange,
}: Choice<Option>): JSX.Element {
  return (
    <div class="switch" role="group" aria-label={label}>
      {options.map((option) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {option}
        </button>
      ))}
    </div>
  );
}

/** A drop-down list to choose one of many options, each a value with its name. */
export function Menu({
  label,
  options,
  value,
  onChange,
}: Omit<Choice, 'options'> & { options: [value: string, name: string][] }): JSX.Element {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {options.map(([option, name]) => (
        <option key={option} value={option}>
          {name}
        </option>
      ))}
    </select>
  );
}

/** A line to paste into a terminal. */
export function Command({ text }: { text: string }): JSX.Element {
  const [copied, setCopied] = useState<string>();
  const copy = (): void =>
    void navigator.clipboard.writeText(text).then(
      () => setCopied(text),
      () => undefined,
    );
  return (
    <p class="command">
      <code>{text}</code>
      {/* There is no clipboard over plain HTTP from another machine. */}
      {navigator.clipboard && (
        <button type="button" class="button" onClick={copy}>
          {copied === text ? 'Copied' : 'Copy'}
        </button>
      )}
    </p>
  );
}
