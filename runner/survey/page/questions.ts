// Sorts a page's controls into questions.
import { closest, contains, hasRoom, isEnabled, parentOf, referredTo, textOf, tidy } from './dom.ts';
import { clickableOf, idOf, takesClicks } from './handles.ts';
import { choiceLabel, choicesText, fieldText, GROUP, ROW } from './labels.ts';
import type { Choice, ChoiceQuestion, PageQuestion } from './protocol.ts';
import { isOutsideSurvey } from './scan.ts';

const RADIO = '[type=radio], [role=radio], [aria-pressed]';
const BOX = '[type=checkbox], [role=checkbox], [role=switch]';
const DROPDOWN = '[role=combobox], [aria-haspopup=listbox]';
const SEARCH = /^(q|s|query|search)$/i;
const PLAYER = /\b(volume|seek|scrubber|playback)\b/i;

const nameOf = (control: Element): string => control.getAttribute('name') ?? '';

function isOn(control: Element): boolean {
  if (control instanceof HTMLInputElement) return control.checked;
  return control.matches(':checked, [aria-checked=true], [aria-selected=true], [aria-pressed=true]');
}

/** Some libraries mark every box as required where one will do, and keep the browser from checking. */
function isValidated(control: Element): boolean {
  const { form } = control as HTMLInputElement;
  return Boolean(form && !form.noValidate && form.querySelector('[type=submit], button:not([type])'));
}

/** For radios that nothing groups: the smallest part of the page that holds several. */
function holderOfSeveral(radio: Element, all: Element[]): Element | null {
  const parent = parentOf(radio);
  const holdsAnother = (box: Element | null): boolean =>
    box !== null && all.some((one) => one !== radio && one.matches(RADIO) && contains(box, one));
  return [parent, parent && parentOf(parent)].find(holdsAnother) ?? null;
}

export function choiceOf(control: Element): Choice {
  return {
    id: idOf(control),
    label: control instanceof HTMLOptionElement ? tidy(control.label) : choiceLabel(control),
    value: control instanceof HTMLOptionElement ? control.value : (control.getAttribute('value') ?? ''),
    isChosen: isOn(control),
    isEnabled: isEnabled(control),
    isRequired: control.matches('[type=checkbox]:required') && isValidated(control),
  };
}

function questionBase(
  control: Element,
  text: string,
): Pick<PageQuestion, 'id' | 'text' | 'name' | 'validationMessage' | 'showsState'> {
  const validationMessage = isValidated(control)
    ? ((control as HTMLInputElement).validationMessage ?? '')
    : '';
  return {
    id: idOf(control),
    text: text.replace(/\s*\*$/, ''),
    name: nameOf(control),
    validationMessage,
    showsState: true,
  };
}

function choiceQuestion(
  kind: ChoiceQuestion['kind'],
  owner: Element,
  text: string,
  controls: Element[],
): ChoiceQuestion {
  const choices = controls.map(choiceOf);
  return {
    ...questionBase(owner, text),
    kind,
    choices,
    isAnswered: choices.some(({ isChosen }) => isChosen),
  };
}

function numberIn(control: Element, attributes: string[], otherwise: number): number {
  const given = attributes.map((name) => parseFloat(control.getAttribute(name) ?? ''));
  return given.find(Number.isFinite) ?? otherwise;
}

/** A control that is a question by itself. */
function singleQuestion(field: Element): PageQuestion | undefined {
  const base = questionBase(field, fieldText(field, field.matches(BOX)));
  if (field instanceof HTMLSelectElement) {
    const isList = field.multiple || field.size > 1;
    const options = [...field.options].filter((option) => !option.hidden);
    return { ...choiceQuestion('select', field, base.text, options), isList, isMultiple: field.multiple };
  }
  if (field.matches(BOX)) {
    const state = field.matches(':indeterminate, [aria-checked=mixed]') ? null : isOn(field);
    return {
      ...base,
      kind: 'toggle',
      isSwitch: field.matches('[role=switch]') || state === null,
      isOn: state,
      isAnswered: state === true,
    };
  }
  if (field.matches(DROPDOWN)) {
    const isEditable = field.matches('input:read-write');
    return {
      ...base,
      kind: 'dropdown',
      isEditable,
      isOpen: field.matches('[aria-expanded=true]'),
      showsState: false,
      isAnswered: false,
    };
  }
  if (field.matches('[role=listbox]')) {
    const options = [...field.querySelectorAll('[role=option]')].filter(hasRoom);
    return choiceQuestion(
      field.matches('[aria-multiselectable=true]') ? 'many' : 'one',
      field,
      base.text,
      options,
    );
  }
  if (field.matches('[type=range], [role=slider]')) {
    if (PLAYER.test(field.getAttribute('aria-label') ?? '') && document.querySelector('video, audio'))
      return undefined;
    const isNative = field instanceof HTMLInputElement;
    const { width, height } = field.getBoundingClientRect();
    return {
      ...base,
      kind: 'slider',
      min: numberIn(field, ['min', 'aria-valuemin'], 0),
      max: numberIn(field, ['max', 'aria-valuemax'], 100),
      step: numberIn(field, ['step'], 1),
      value: isNative ? Number(field.value) : numberIn(field, ['aria-valuenow'], 0),
      hasTrack: isNative && width > 3 * height && takesClicks(field),
      showsState: false,
      isAnswered: false,
    };
  }
  const input = field as HTMLInputElement;
  const type = field instanceof HTMLInputElement ? input.type : 'textarea';
  const hint = (name: string): string => field.getAttribute(name) ?? '';
  const isSearch = SEARCH.test(base.name) || /^search\b/i.test(base.text);
  if (isSearch && type !== 'textarea' && !/\?$/.test(base.text)) return undefined;
  return {
    ...base,
    kind: 'text',
    type,
    hints: tidy(['placeholder', 'autocomplete', 'inputmode'].map(hint).join(' ')),
    min: hint('min'),
    max: hint('max'),
    step: hint('step'),
    minLength: numberIn(field, ['minlength'], 0),
    maxLength: numberIn(field, ['maxlength'], 100_000),
    isRequired: field.matches(':required, [aria-required=true]'),
    isAnswered: (input.value ?? textOf(field)) !== '',
  };
}

/** Radios and boxes that belong together, by their name or else by what holds them. */
function groupControls(controls: Element[]): Element[][] {
  const byKey = new Map<string, Element[]>();
  const scopeOf = (control: Element): number => {
    const root = control.getRootNode();
    return idOf(
      (control as HTMLInputElement).form ??
        (root instanceof ShadowRoot ? root.host : document.documentElement),
    );
  };
  const named = (control: Element): string =>
    `${control.matches(RADIO)} ${scopeOf(control)} ${nameOf(control)}`;
  const counts = new Map<string, number>();
  for (const control of controls) counts.set(named(control), (counts.get(named(control)) ?? 0) + 1);
  for (const control of controls) {
    const isRadio = control.matches(RADIO);
    const holder =
      closest(control, `${GROUP}, ${ROW}`) ??
      (isRadio && !nameOf(control) ? holderOfSeveral(control, controls) : null);
    const standsAlone = !holder || control.matches('[role=switch], [type=checkbox]:indeterminate');
    const sharesName = nameOf(control) !== '' && (counts.get(named(control)) ?? 0) > 1;
    const key = sharesName ? named(control) : `${isRadio} in ${idOf(standsAlone ? control : holder)}`;
    byKey.set(key, [...(byKey.get(key) ?? []), control]);
  }
  return [...byKey.values()];
}

export function questionsAmong(fields: Element[]): PageQuestion[] {
  const popups = new Set(
    fields.flatMap((field) => [...referredTo(field, 'aria-controls'), ...referredTo(field, 'aria-owns')]),
  );
  const isInPopup = (field: Element): boolean => {
    const list = closest(field, '[role=listbox]');
    return (
      list !== null &&
      (list !== field ||
        popups.has(list) ||
        fields.some((one) => one.matches(`:is(${DROPDOWN})[aria-expanded=true]`)))
    );
  };
  const shown = fields.filter(
    (field) =>
      clickableOf(field) &&
      !isOutsideSurvey(field) &&
      !isInPopup(field) &&
      !field.matches('[type=color], [type=file]:optional, [aria-hidden=true][tabindex="-1"]') &&
      // A drop-down's own field is often read-only.
      (isEnabled(field) || field.matches(`:is(${DROPDOWN})[readonly]:enabled`)),
  );
  // Where a widget wraps a real control, the outer one is the question.
  const widgets = new Set(shown);
  const usable = shown.filter((field) => {
    const outer = closest(
      parentOf(field),
      `${DROPDOWN}, [role=radio], [role=checkbox], [role=switch], [role=slider]`,
    );
    return !outer || !widgets.has(outer);
  });
  const ticks = new Set(usable.filter((field) => field.matches(`${RADIO}, ${BOX}`)));
  const grouped = groupControls([...ticks]);
  const setOf = new Map(grouped.map((set) => [set[0], set]));
  const setsIn = new Map<Element, number>();
  for (const [first] of grouped)
    for (let at = closest(first ?? null, GROUP); at; at = closest(parentOf(at), GROUP))
      setsIn.set(at, (setsIn.get(at) ?? 0) + 1);

  return usable.flatMap((field) => {
    const set = setOf.get(field);
    if (!ticks.has(field) || (set?.length === 1 && field.matches(BOX))) return singleQuestion(field) ?? [];
    // One button that stays pressed is a control of the page, such as Mute.
    if (!set || (set.length === 1 && field.matches('[aria-pressed]'))) return [];
    const text = choicesText(
      set,
      (group) => setsIn.get(group) === 1 && set.every((one) => contains(group, one)),
    );
    return choiceQuestion(field.matches(RADIO) ? 'one' : 'many', field, text, set);
  });
}
