// Serves the calls that run a journey's own functions in the page, and the handles that they give and take.
import { sleep } from '../../core/clock.ts';
import type { Goal } from '../agent/protocol.ts';
import { ROOT, type PlaywrightClient, type Ref } from '../../playwright-internals/client.ts';
import type { LightFrame } from './frames.ts';
import type { LightCall, Methods, Tab } from './methods.ts';
import { callFunction, findElements, type RemoteObject } from './runtime.ts';
import { Unsupported } from './unsupported.ts';
import { fromWire, toWire, type WireArgument, type WireValue } from './values.ts';
import { locate, unlessGone, waitFor, type Located } from './waits.ts';

const POLL_MS = 16;
const NO_ARGUMENT: WireArgument = { value: { v: 'undefined' }, handles: [] };

interface Script {
  expression: string;
  isFunction?: boolean;
  arg?: WireArgument;
}

/** A value in a document. */
interface Handle {
  contextId: number | undefined;
  remote: RemoteObject;
}

/** What a function is given before its argument: nothing, one value, or a list of elements. */
interface Subject {
  contextId: number | undefined;
  given?: RemoteObject | RemoteObject[];
}

function declarationOf(
  { expression, isFunction }: Script,
  subject: Subject['given'],
  byValue: boolean,
): string {
  const source = JSON.stringify(
    isFunction || /^\s*(async\s+)?function\b/.test(expression) ? `(${expression})` : expression,
  );
  let first = subject ? 'handles.pop(), ' : '';
  if (Array.isArray(subject)) first = `handles.splice(handles.length - ${subject.length}), `;
  return `async (arg, ...handles) => {
    let result = globalThis.eval(${source});
    if (typeof result === 'function') result = result(${first}(${String(fromWire)})(arg, handles));
    return ${byValue ? `(${String(toWire)})(await result)` : 'result'};
  }`;
}

export class Scripts {
  private readonly handles = new Map<string, Handle>();

  constructor(
    private readonly tab: Tab,
    private readonly client: PlaywrightClient,
  ) {}

  get methods(): Methods {
    const inFrame = ({ frame }: LightCall): Subject => ({ contextId: frame.contextId });
    const onHandle = (call: LightCall): Subject => ({
      ...this.handleOf(call),
      given: this.handleOf(call).remote,
    });
    const scriptOf = ({ params }: LightCall): Script => params as unknown as Script;
    const evaluating =
      (subjectOf: (call: LightCall) => Subject | Promise<Subject>, fixed?: Script): Methods[string] =>
      async (call) => ({ value: await this.evaluate(await subjectOf(call), fixed ?? scriptOf(call)) });
    const keeping =
      (subjectOf: (call: LightCall) => Subject): Methods[string] =>
      async (call) => ({ handle: this.keep(await this.run(subjectOf(call), scriptOf(call), false)) });
    const reading =
      (expression: string): Methods[string] =>
      async ({ frame }) => ({ value: await this.valueIn(frame, expression) });
    const ofHandles = (type: string): Methods => ({
      [`${type}.evaluateExpression`]: evaluating(onHandle),
      [`${type}.evaluateExpressionHandle`]: keeping(onHandle),
      [`${type}.jsonValue`]: evaluating(onHandle, { expression: '(value) => value' }),
      [`${type}.dispose`]: (call) => this.dispose(call),
    });
    return {
      ...ofHandles('JSHandle'),
      ...ofHandles('ElementHandle'),
      'ElementHandle.scrollIntoViewIfNeeded': async (call) =>
        void (await this.evaluate(onHandle(call), { expression: '(element) => element.scrollIntoView()' })),
      'Frame.evaluateExpression': evaluating(inFrame),
      'Frame.evaluateExpressionHandle': keeping(inFrame),
      'Frame.evalOnSelectorAll': evaluating(async (call) =>
        this.elementsOf(call, await locate(this.tab, call)),
      ),
      'Frame.evalOnSelector': evaluating(async (call) => {
        const { contextId, given } = await this.elementsOf(call, await locate(this.tab, call));
        if (!given[0])
          throw new Error(`Failed to find element matching selector "${call.params.selector as string}"`);
        return { contextId, given: given[0] };
      }),
      'Frame.title': reading('document.title'),
      'Frame.content': reading(
        `(document.doctype ? '<!DOCTYPE ' + document.doctype.name + '>' : '') + document.documentElement.outerHTML`,
      ),
      'Frame.waitForSelector': (call) => this.waitForSelector(call),
      'Frame.waitForFunction': (call) => this.waitForFunction(call),
      'Frame.waitForTimeout': ({ params }) => sleep(params.waitTimeout as number),
    };
  }

  async valueIn(frame: LightFrame, expression: string): Promise<unknown> {
    return fromWire(await this.evaluate({ contextId: frame.contextId }, { expression }), []);
  }

  private async evaluate(subject: Subject, script: Script): Promise<WireValue> {
    return (await this.run(subject, script, true)).remote.value as WireValue;
  }

  private async run({ contextId, given }: Subject, script: Script, byValue: boolean): Promise<Handle> {
    const { value, handles } = script.arg ?? NO_ARGUMENT;
    if (/"(ta|fn)":/.test(JSON.stringify(value)))
      throw new Unsupported('give a typed array or a function to evaluate');
    const remotes = [...handles.map((ref) => this.handleOf(ref).remote), ...[given ?? []].flat()];
    const args = [{ value }, ...remotes.map(({ objectId, value: plain }) => ({ objectId, value: plain }))];
    return {
      contextId,
      remote: await callFunction(
        this.tab.cdp,
        contextId,
        declarationOf(script, given, byValue),
        args,
        byValue,
      ),
    };
  }

  private handleOf({ guid }: Ref): Handle {
    const handle = this.handles.get(guid);
    if (!handle) throw new Error('JSHandle is disposed');
    return handle;
  }

  private keep(handle: Handle, isElement = handle.remote.subtype === 'node'): Ref {
    const ref = this.client.create(ROOT, isElement ? 'ElementHandle' : 'JSHandle', { preview: 'JSHandle' });
    this.handles.set(ref.guid, handle);
    return ref;
  }

  private dispose(ref: Ref): void {
    const { objectId } = this.handles.get(ref.guid)?.remote ?? {};
    this.handles.delete(ref.guid);
    // It fails only if its document has gone.
    if (objectId) this.tab.cdp.send('Runtime.releaseObject', { objectId }).catch(() => undefined);
  }

  private async elementsOf(
    call: LightCall,
    located: Located | undefined,
  ): Promise<Subject & { given: RemoteObject[] }> {
    const { contextId } = (located ?? call).frame;
    return {
      contextId,
      given: located ? await findElements(this.tab.cdp, located.frame, located.query) : [],
    };
  }

  private async waitForSelector(call: LightCall): Promise<{ element?: Ref }> {
    const { state = 'visible', omitReturnValue } = call.params as {
      state?: 'visible' | 'hidden';
      omitReturnValue?: boolean;
    };
    const goal: Goal = { kind: 'state', state };
    for (;;) {
      const met = await waitFor(this.tab, call, goal);
      if (omitReturnValue || /hidden|detached/.test(state)) return {};
      const { contextId, given: [remote] = [] } = (await this.elementsOf(call, met).catch(unlessGone)) ?? {};
      if (remote) return { element: this.keep({ contextId, remote }, true) };
    }
  }

  private async waitForFunction(call: LightCall): Promise<{ handle: Ref }> {
    const { frame, deadline, params } = call;
    if (params.selector) throw new Unsupported('run locator.waitForFunction');
    for (;;) {
      const running = this.run({ contextId: frame.contextId }, params as unknown as Script, false);
      const handle = await deadline.race(running.catch(unlessGone));
      if (handle && (handle.remote.objectId ?? handle.remote.value)) return { handle: this.keep(handle) };
      await deadline.race(sleep((params.pollingInterval as number | undefined) ?? POLL_MS));
    }
  }
}
