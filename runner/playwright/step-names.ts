// Names for the steps of a test that has none: the same on every visit, and with no text that was made at run time.
import { describeSelector } from '../playwright-internals/test-runner.ts';
import type { PlaywrightCall } from '../api/playwright-settings.ts';
import { routeOf } from '../protocols/http/routes.ts';

const UNKNOWN = '…';
/** Text this long that the source holds anywhere, even outside quotes, is not there by chance. */
const DISTINCTIVE_LENGTH = 12;
const MAX_REMEMBERED = 5000;
const TOKEN = /getBy(\w+)\(|'((?:\\.|[^'\\])*)'|(\/(?:\\.|[^/\\])+\/\w*)/g;
const NAMED_KEY = /^((Control|Shift|Alt|Meta|ControlOrMeta)\+\S+|[A-Z][a-z]+([A-Z][a-z]+)?|F\d+)$/;

const VERBS: Record<string, string> = {
  selectOption: 'select',
  setInputFiles: 'upload',
  dragAndDrop: 'drag',
  dispatchEvent: 'dispatch',
  goBack: 'back',
  goForward: 'forward',
  keyboardPress: 'press',
  keyboardType: 'type',
  keyboardInsertText: 'type',
  mouseClick: 'click',
  touchscreenTap: 'tap',
};

/** The text that the user's code spells out. */
export class SourceText {
  private readonly remembered = new Map<string, string | undefined>();
  private readonly templates: string[][];

  constructor(private readonly sources: string[]) {
    this.templates = sources
      .flatMap((source) => [...source.matchAll(/`([^`\n]*\$\{[^`\n]*)`/g)])
      .map(([, template = '']) => template.split(/\$\{[^}]*\}/))
      .filter((parts) => /\p{L}{2}/u.test(parts.join('')))
      .sort((a, b) => b.join('').length - a.join('').length);
  }

  /** The text if the code has it, or the template that may have made it, with a mark for each gap. */
  spelling(text: string): string | undefined {
    if (this.remembered.has(text)) return this.remembered.get(text);
    if (this.remembered.size > MAX_REMEMBERED) this.remembered.clear();
    const forms = [`'${text.replaceAll("'", "\\'")}'`, `"${text}"`, `\`${text}\``];
    if (text.length >= DISTINCTIVE_LENGTH) forms.push(text);
    const spelling = forms.some((form) => this.has(form))
      ? text
      : this.templates.find((parts) => fits(parts, text))?.join(UNKNOWN);
    this.remembered.set(text, spelling);
    return spelling;
  }

  has(code: string): boolean {
    return this.sources.some((source) => source.includes(code));
  }
}

function fits([first = '', ...parts]: string[], text: string): boolean {
  const last = parts.pop() ?? '';
  let at = first.length;
  for (const part of parts) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.startsWith(first) && text.endsWith(last) && at <= text.length - last.length;
}

function elementName(selector: string, sourceText: SourceText, typed: ReadonlySet<string>): string {
  const spell = (text: string): string => (!typed.has(text) && sourceText.spelling(text)) || UNKNOWN;
  const code = describeSelector(selector);
  // Anything else is what `locator.describe()` was given.
  if (!/^(locator|frameLocator|getBy\w+)\(/.test(code)) return spell(code);
  let isRole = false;
  const words = [...code.matchAll(TOKEN)].flatMap(([, kind, quoted = '', pattern]) => {
    const wasRole = isRole;
    isRole = kind === 'Role';
    if (kind) return isRole ? [] : kind.replace(/\B[A-Z]/, ' $&').toLowerCase();
    if (pattern) return sourceText.has(pattern) ? pattern : UNKNOWN;
    return wasRole ? quoted : `'${spell(quoted.replace(/\\(.)/g, '$1'))}'`;
  });
  // With spaces around it, this sign would mean a nested step.
  return words.join(' ').replaceAll(' > ', '>');
}

function pathName(address: string, app: string, sourceText: SourceText): string {
  const url = URL.parse(address, app);
  if (!url?.protocol.startsWith('http')) return url?.protocol ?? UNKNOWN;
  const spelling = sourceText.spelling(address)?.replace(/[?#].*/, '');
  if (spelling?.includes(UNKNOWN)) return spelling.replace(/\/\/[^/]*@/, '//');
  return routeOf('', url, new URL(app).origin).trim();
}

/** Such as `goto /survey` or `click button 'Next'`. `typed` is what the visit has entered so far. */
export function stepName(
  call: PlaywrightCall,
  app: string,
  sourceText: SourceText,
  typed: ReadonlySet<string>,
): string {
  const { url, method, key, selector = call.params.source } = call.params as Record<string, string>;
  const verb =
    call.kind === 'request' ? (method ?? 'GET').toUpperCase() : (VERBS[call.method] ?? call.method);
  const words = [
    verb.replace(/^(mouse|keyboard)\w+/, '$1'),
    verb === 'press' && key && NAMED_KEY.test(key) && key,
    url && pathName(url, app, sourceText),
    typeof selector === 'string' && elementName(selector, sourceText, typed),
  ];
  return words.filter(Boolean).join(' ');
}
