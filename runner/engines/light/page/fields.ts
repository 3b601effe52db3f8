// What a browser does with typed text, where Lightpanda differs: number fields, `maxlength`, and the caret.

/** The types of field whose value is picked, and not typed. */
export const PICKED = /^(color|date|time|datetime-local|month|range|week)$/;
const NOT_IN_A_NUMBER = /[^\d.e+-]/gi;

/** What each number field shows. Lightpanda keeps only its value, which is empty for `-` and for `72.`. */
const shown = new WeakMap<HTMLInputElement, { text: string; value: string }>();
/** The number field whose text is selected, which no API tells. */
let selected: Element | undefined;
let textBefore = '';

/** Sets a value as the browser would: past React's own setter, which would take it for the app's doing. */
export function setValue(field: HTMLInputElement, value: string): void {
  Reflect.set(Object.getPrototypeOf(field) as object, 'value', value, field);
}

export function selectAll(field: HTMLInputElement | HTMLTextAreaElement): void {
  field.select();
  selected = field;
}

/** A click in the middle of a field mostly lands after its text. */
export function placeCaret(target: Element): void {
  selected = undefined;
  const field = target as HTMLInputElement;
  if (typeof field.selectionStart === 'number')
    field.setSelectionRange(field.value.length, field.value.length);
}

function beforeInput(event: Event): void {
  const field = event.composedPath()[0] as HTMLInputElement;
  const known = shown.get(field);
  textBefore = known && known.value === field.value ? known.text : field.value;
}

function typeNumber(field: HTMLInputElement, { data, inputType }: InputEvent): void {
  const kept = field === selected ? '' : textBefore;
  const text =
    inputType === 'deleteContentBackward'
      ? kept.slice(0, -1)
      : kept + (data ?? '').replace(NOT_IN_A_NUMBER, '');
  setValue(field, text.replace(/^\+|\.$/g, ''));
  shown.set(field, { text, value: field.value });
}

function onInput(event: Event): void {
  const field = event.composedPath()[0] as HTMLInputElement;
  if (!event.isTrusted || !(event instanceof InputEvent)) return;
  if (field.type === 'number') typeNumber(field, event);
  else if (field.maxLength >= 0 && field.value.length > field.maxLength)
    setValue(field, field.value.slice(0, field.maxLength));
  selected = undefined;
}

/** These listeners come before the app's, which so see the mended value. */
export function mendTyping(): void {
  addEventListener('beforeinput', beforeInput, true);
  addEventListener('input', onInput, true);
}
