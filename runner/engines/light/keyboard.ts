// A light user's keyboard, with a US layout. Keys go to Lightpanda, which edits fields and moves the focus.
import { now, sleep } from '../../core/clock.ts';
import type { LightCall, Methods, Tab } from './methods.ts';
import { callAgent, hasAgent } from './runtime.ts';
import { Unsupported } from './unsupported.ts';
import { unlessGone } from './waits.ts';

interface Key {
  key: string;
  code: string;
  windowsVirtualKeyCode: number;
  text?: string;
}

/** Each modifier key's bit in CDP's `modifiers`. */
const MODIFIERS: Record<string, number> = { Alt: 1, Control: 2, Meta: 4, Shift: 8 };
const NAMED = {
  ...{
    Backspace: 8,
    Tab: 9,
    Enter: 13,
    Shift: 16,
    Control: 17,
    Alt: 18,
    Escape: 27,
    PageUp: 33,
    PageDown: 34,
    End: 35,
    Home: 36,
  },
  ...{ ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40, Insert: 45, Delete: 46, Meta: 91 },
  ...Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`F${index + 1}`, 112 + index])),
};
/** A key's code and its number, and what it types without and with Shift. */
const TYPING: [code: string, keyCode: number, characters: string][] = [
  ...[...'ABCDEFGHIJKLMNOPQRSTUVWXYZ'].map((letter): [string, number, string] => [
    `Key${letter}`,
    letter.charCodeAt(0),
    letter.toLowerCase() + letter,
  ]),
  ...[...')!@#$%^&*('].map((sign, digit): [string, number, string] => [
    `Digit${digit}`,
    48 + digit,
    `${digit}${sign}`,
  ]),
  ['Space', 32, '  '],
  ['Semicolon', 186, ';:'],
  ['Equal', 187, '=+'],
  ['Comma', 188, ',<'],
  ['Minus', 189, '-_'],
  ['Period', 190, '.>'],
  ['Slash', 191, '/?'],
  ['Backquote', 192, '`~'],
  ['BracketLeft', 219, '[{'],
  ['Backslash', 220, '\\|'],
  ['BracketRight', 221, ']}'],
  ['Quote', 222, `'"`],
];
const ALIASES: Record<string, string> = { '\n': 'Enter', '\r': 'Enter', ControlOrMeta: 'Control' };

function keyOf(given: string, isShifted: boolean): Key | undefined {
  const name = ALIASES[given] ?? given;
  const [, named] = Object.entries(NAMED).find(([one]) => one === name) ?? [];
  if (named !== undefined) {
    const code = name in MODIFIERS ? `${name}Left` : name;
    return { key: name, code, windowsVirtualKeyCode: named, text: name === 'Enter' ? '\r' : undefined };
  }
  const [code, keyCode = 0, characters = ''] =
    TYPING.find(([one, , typed]) => one === name || (name.length === 1 && typed.includes(name))) ?? [];
  const key = code === name ? characters.charAt(Number(isShifted)) : name;
  return code === undefined ? undefined : { key, code, windowsVirtualKeyCode: keyCode, text: key };
}

export class Keyboard {
  private modifiers = 0;

  constructor(private readonly tab: Tab) {}

  get methods(): Methods {
    return {
      'Page.keyboardDown': (call) => this.send(call, 'down', call.params.key as string),
      'Page.keyboardUp': (call) => this.send(call, 'up', call.params.key as string),
      'Page.keyboardPress': (call) => this.press(call, call.params.key as string),
      'Page.keyboardType': (call) => this.type(call, call.params.text as string),
      'Page.keyboardInsertText': (call) => this.insertText(call, call.params.text as string),
    };
  }

  /** Takes a key, or several such as `Control+a`. */
  async press(call: LightCall, keys: string): Promise<void> {
    const names = keys.split(/(?<=[^+])\+/);
    for (const name of names) await this.send(call, 'down', name);
    if (call.params.delay) await sleep(call.params.delay as number);
    for (const name of names.reverse()) await this.send(call, 'up', name);
  }

  async type(call: LightCall, text: string): Promise<void> {
    for (const character of text)
      await (keyOf(character, false) ? this.press(call, character) : this.insertText(call, character));
  }

  insertText(call: LightCall, text: string): Promise<void> {
    return this.input(call, 'Input.insertText', { text }, true);
  }

  private async send(call: LightCall, move: 'down' | 'up', name: string): Promise<void> {
    const key = keyOf(name, (this.modifiers & (MODIFIERS.Shift as number)) !== 0);
    if (!key) throw new Unsupported(`press the key "${name}"`);
    const bit = MODIFIERS[key.key] ?? 0;
    this.modifiers = move === 'down' ? this.modifiers | bit : this.modifiers & ~bit;
    const { modifiers } = this;
    if (move === 'up') {
      await this.tab.cdp.send('Input.dispatchKeyEvent', {
        ...key,
        type: 'keyUp',
        text: undefined,
        modifiers,
      });
      return;
    }
    const text = modifiers & ~(MODIFIERS.Shift as number) ? undefined : key.text;
    await this.input(
      call,
      'Input.dispatchKeyEvent',
      { ...key, type: text ? 'keyDown' : 'rawKeyDown', text, modifiers },
      text !== undefined,
    );
  }

  private async input(call: LightCall, method: string, params: object, hasText: boolean): Promise<void> {
    const { cdp, frames, clock } = this.tab;
    let top = call.frame;
    while (top.parent) top = top.parent;
    if (top !== frames.main) throw new Unsupported('type in a pop-up');
    const at = clock.acted(now(), true);
    if (call.activity) call.activity.actedAt = at;
    await call.deadline.race(cdp.send(method, params));
    const finishing = frames.all
      .filter(hasAgent)
      .map((frame) =>
        callAgent(cdp, frame, 'finishKey', { hasText, mayNavigate: call.method === 'press' }).catch(
          unlessGone,
        ),
      );
    for (const result of await call.deadline.race(Promise.all(finishing)))
      if (result?.unsupported !== undefined) throw new Unsupported(result.unsupported);
  }
}
