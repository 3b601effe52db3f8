// What a browser's own controls do with the keyboard and the mouse, where Lightpanda's do nothing: sliders, radios and lists.
import { placeCaret, selectAll, setValue } from './fields.ts';

const STEPS: Record<string, number> = { ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1 };

/** The `<select>` whose list is open, and the option that the keys have reached. */
let openList: { select: HTMLSelectElement; option: HTMLOptionElement | undefined; typed: string } | undefined;

function announceChange(control: Element): void {
  control.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  control.dispatchEvent(new Event('change', { bubbles: true }));
}

export function enterValue(field: HTMLInputElement, value: string): void {
  setValue(field, value);
  announceChange(field);
}

function rangeOf(slider: HTMLInputElement): { min: number; max: number; step: number } {
  const min = Number(slider.min || 0);
  const max = Number(slider.max || 100);
  return { min, max, step: Number(slider.step || 1) || (max - min) / 100 };
}

function slideTo(slider: HTMLInputElement, wanted: number): void {
  const { min, max, step } = rangeOf(slider);
  const steps = Math.min(
    Math.floor((max - min) / step + 1e-9),
    Math.max(0, Math.round((wanted - min) / step)),
  );
  const value = Number((min + steps * step).toPrecision(12));
  if (value !== Number(slider.value)) enterValue(slider, String(value));
}

function choose(select: HTMLSelectElement, option: HTMLOptionElement | undefined): void {
  if (!option || option === select.options[select.selectedIndex]) return;
  select.selectedIndex = [...select.options].indexOf(option);
  announceChange(select);
}

/** `along` is where the press was, as a share of the element's width. */
export function afterMouseDown(target: Element, along: number, adds: boolean): void {
  placeCaret(target);
  openList =
    target instanceof HTMLSelectElement && target !== openList?.select
      ? { select: target, option: target.options[target.selectedIndex], typed: '' }
      : undefined;
  if (target instanceof HTMLInputElement && target.type === 'range') {
    const { min, max } = rangeOf(target);
    slideTo(target, min + along * (max - min));
  }
  const list = target instanceof HTMLOptionElement ? target.closest('select') : null;
  if (!list) return;
  for (const option of list.options)
    option.selected = option === target ? !(adds && option.selected) : adds && option.selected;
  announceChange(list);
}

function keyInSlider(slider: HTMLInputElement, key: string): void {
  const { min, max, step } = rangeOf(slider);
  const value = Number(slider.value);
  const leap = Math.max(step, (max - min) / 10);
  const places: Record<string, number> = {
    Home: min,
    End: max,
    PageUp: value + leap,
    PageDown: value - leap,
  };
  slideTo(slider, places[key] ?? value + (STEPS[key] ?? 0) * step);
}

function keyInNumber(field: HTMLInputElement, key: string): void {
  if (key !== 'ArrowUp' && key !== 'ArrowDown') return;
  const next = Number(field.value) + (STEPS[key] ?? 0) * (Number(field.step) || 1);
  const value = Math.min(Number(field.max || Infinity), Math.max(Number(field.min || -Infinity), next));
  if (String(value) !== field.value) enterValue(field, String(Number(value.toPrecision(12))));
}

function keyInRadio(radio: HTMLInputElement, key: string): void {
  if (!(key in STEPS)) return;
  const group = [...(radio.getRootNode() as ParentNode).querySelectorAll('input')].filter(
    ({ type, name, form, disabled }) =>
      type === 'radio' && name === radio.name && form === radio.form && !disabled,
  );
  const next = group.at((group.indexOf(radio) + (/Down|Right/.test(key) ? 1 : -1)) % group.length);
  next?.focus();
  next?.click();
}

function keyInSelect(select: HTMLSelectElement, key: string): void {
  const list = openList?.select === select ? openList : undefined;
  const options = [...select.options].filter(({ disabled }) => !disabled);
  const current = list?.option ?? select.options[select.selectedIndex];
  const index = current ? options.indexOf(current) : -1;
  const typed = key.length === 1 ? (list?.typed ?? '') + key.toLowerCase() : '';
  const places: Record<string, number> = {
    Home: 0,
    End: options.length - 1,
    ArrowDown: index + 1,
    ArrowUp: index - 1,
  };
  const next = typed
    ? options.find(({ label }) => label.toLowerCase().startsWith(typed))
    : options[places[key] ?? index];
  if (!list || key === 'Enter') choose(select, next);
  openList =
    list && key !== 'Enter' && key !== 'Escape' ? { select, option: next ?? current, typed } : undefined;
}

/** An open list takes the key, which then must not submit the form. */
export function takesKey({ target, key }: KeyboardEvent): boolean {
  return key === 'Enter' && target === openList?.select;
}

export function afterKeyDown(target: Element, { key, ctrlKey, metaKey }: KeyboardEvent): void {
  const isField = target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement;
  if (ctrlKey || metaKey) {
    if (isField && key.toLowerCase() === 'a') selectAll(target);
  } else if (target instanceof HTMLSelectElement) keyInSelect(target, key);
  else if (target instanceof HTMLInputElement && target.type === 'range') keyInSlider(target, key);
  else if (target instanceof HTMLInputElement && target.type === 'radio') keyInRadio(target, key);
  else if (target instanceof HTMLInputElement && target.type === 'number') keyInNumber(target, key);
}
