// Prints the steps and calls of a visit, or of a group's visits, as they happen.
import { join, relative } from 'node:path';
import type { VisitRecord } from '../../core/evidence.ts';
import type { Note } from '../../core/notes.ts';
import { formatMs, plural } from '../../core/format.ts';
import { clip, stripControls, type Paint } from '../../outputs/text.ts';

const NAME_WIDTH = 44;
const MESSAGES_SHOWN = 8;
const CALLS_SHOWN = 25;
/** A step's first call may be dated this much before it. */
const SKEW_MS = 2;

type CallNote = Extract<Note, { kind: 'call' }>;
type StepNote = Extract<Note, { kind: 'step' }>;

export interface PrintedVisit {
  record: VisitRecord;
  steps: {
    name: string;
    failed: boolean;
    response: number | null;
    calls: { kind: string; name: string; failed: boolean; ms: number }[];
  }[];
}

export function relativeIfInsideCwd(path: string): string {
  const near = relative(process.cwd(), path);
  return near.startsWith('..') ? path : near || '.';
}

class VisitPrinter {
  /** Set once it has ended. */
  printed: PrintedVisit | undefined;
  private hasWaited = false;
  private steps: { note: StepNote; calls: CallNote[] }[] = [];
  /** Calls whose step has not ended. */
  private waiting: CallNote[] = [];

  constructor(
    private readonly print: (line: string) => void,
    private readonly paint: Paint,
  ) {}

  onNote(note: Note, folder: string): void {
    if (note.kind === 'wait') {
      this.hasWaited = true;
      this.print(this.paint('dim', this.row('…', `wait for others: ${note.name}`, note.to - note.from)));
    } else if (note.kind === 'step') this.printStep(note);
    else if (note.kind === 'end') this.printEnd(note.record, folder);
    else if (note.kind === 'call') this.onCall(note);
  }

  private row(mark: string, name: string, ms: number | null, indent = ''): string {
    const width = NAME_WIDTH - indent.length;
    return `  ${mark} ${indent}${clip(stripControls(name), width).padEnd(width)} ${formatMs(ms).padStart(8)}`;
  }

  private printCall({ noun, name, failed, code, from, to }: CallNote, remark = ''): void {
    const line =
      this.row(' ', `${noun} ${name}`, to - from, '  ') +
      (failed ? `  failed: ${stripControls(code)}` : '') +
      remark;
    this.print(this.paint(failed ? 'red' : 'dim', line));
  }

  private onCall(call: CallNote): void {
    const ended = this.steps.findLast(
      ({ note }) => note.name === call.step && call.from <= note.to && call.from >= note.from - SKEW_MS,
    );
    ended?.calls.push(call);
    if (call.step !== undefined && !ended) this.waiting.push(call);
    else if (call.noun !== 'http' || call.failed)
      this.printCall(call, ended ? `  began in ${stripControls(ended.note.name)}` : '  in no step');
  }

  private printStep(note: StepNote): void {
    const calls = this.waiting
      .filter(({ step, from }) => step === note.name && from <= note.to)
      .sort((a, b) => a.from - b.from);
    this.waiting = this.waiting.filter((call) => !calls.includes(call));
    this.steps.push({ note, calls });
    this.print(
      this.row(note.failed ? this.paint('red', '✗') : this.paint('green', '✓'), note.name, note.response),
    );
    const shown = calls.filter(({ noun, failed }) => noun !== 'http' || failed);
    for (const call of shown.slice(0, CALLS_SHOWN)) this.printCall(call);
    if (shown.length > CALLS_SHOWN)
      this.print(this.paint('dim', `      and ${shown.length - CALLS_SHOWN} more`));
    if (calls.length > shown.length)
      this.print(this.paint('dim', `      ${plural(calls.length - shown.length, 'HTTP request')}`));
  }

  private printEnd(record: VisitRecord, folder: string): void {
    const { outcome, failure, screenshot, trace, consoleErrors, messages } = record;
    for (const call of this.waiting.splice(0)) if (call.noun !== 'http' || call.failed) this.printCall(call);
    const steps = this.steps.splice(0).map(({ note: { name, failed, response }, calls }) => ({
      name,
      failed,
      response,
      calls: calls.map(({ noun, name, failed, from, to }) => ({ kind: noun, name, failed, ms: to - from })),
    }));
    this.printed = { record, steps };

    const wentOn = outcome !== 'failed' && failure !== undefined;
    const colour = ({ passed: 'green', failed: 'red', abandoned: 'yellow', interrupted: 'yellow' } as const)[
      outcome
    ];
    const thought = formatMs(record.durationMs - record.waitedMs);
    this.print(
      `\n  ${wentOn ? this.paint('red', 'ended with a failed call') : this.paint(colour, outcome)} after ${formatMs(record.durationMs)}, of which ${thought} was think time${this.hasWaited ? ' and waiting for others' : ''}`,
    );
    const section = (title: string, lines: (string | false | null | undefined)[]): void => {
      for (const [index, line] of lines.filter((one) => typeof one === 'string').entries())
        this.print(`  ${this.paint('dim', (index === 0 ? title : '').padEnd(11))}${stripControls(line)}`);
    };
    section('error', [failure?.message]);
    section('at', [failure?.location, failure?.source]);
    section('screenshot', [failure && screenshot && relativeIfInsideCwd(join(folder, screenshot))]);
    section('trace', [trace && `npx playwright show-trace ${relativeIfInsideCwd(join(folder, trace))}`]);
    section('console', consoleErrors);
    const last = failure ? messages.slice(-MESSAGES_SHOWN) : [];
    section(
      'messages',
      last.map(
        ({ direction, text }) => `${direction === 'sent' ? '→' : '←'} ${clip(stripControls(text), 160)}`,
      ),
    );
  }
}

/** A group's visits are printed as they interleave, each line after its seat. */
export class TrialPrinter {
  private readonly printers = new Map<number, VisitPrinter>();

  constructor(
    private readonly print: (line: string) => void,
    private readonly paint: Paint,
  ) {}

  get visits(): PrintedVisit[] {
    return [...this.printers.values()]
      .flatMap(({ printed }) => printed ?? [])
      .sort((a, b) => (a.record.group?.seat ?? 0) - (b.record.group?.seat ?? 0));
  }

  onNote(visit: number, note: Note, folder: string): void {
    if (note.kind !== 'begin') {
      this.printers.get(visit)?.onNote(note, folder);
      return;
    }
    const { print, paint } = this;
    const { group } = note;
    const title = `${paint('bold', stripControls(note.scenario))}, visit ${visit}`;
    if (!group || this.printers.size === 0) print('');
    print(group ? `${title}: seat ${group.seat} of group ${group.id}` : title);
    const seat = paint('dim', `seat ${String(group?.seat).padEnd(String(group?.size).length)}`);
    const printInSeat = (line: string): void => print(seat + line.replace(/^\n/, ''));
    this.printers.set(visit, new VisitPrinter(group ? printInSeat : print, paint));
  }
}
